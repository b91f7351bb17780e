#include "runtimes/runtime.h"

#include "runtimes/go/go.h"
#include "runtimes/java/java.h"
#include "runtimes/python/python.h"

const struct runtime *const runtime_table[LEDGER_LANGUAGE_COUNT] = {
    [LEDGER_PYTHON] = &python_runtime,
    [LEDGER_JAVA] = &java_runtime,
    [LEDGER_GO] = &go_runtime,
};
