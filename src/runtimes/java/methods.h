/* A Java method, and the names of a place in it. The method must be on a stack that stands still,
 * which keeps its class loaded. */
#ifndef NMT_RUNTIMES_JAVA_METHODS_H
#define NMT_RUNTIMES_JAVA_METHODS_H

#include "runtimes/java/facts.h"

struct java_method {
    uintptr_t pool, code, end; /* its table of lines lies between the code and the end */
    uint16_t code_size, name;
    bool has_lines, is_native;
    bool is_hidden; /* from stack traces, as a lambda's glue is */
};

bool java_method_read(const struct java_facts *facts, const struct runtime_host *host,
                      uintptr_t address, struct java_method *method);

/* A hash of all that java_method_describe would give, or 0 if it would fail. */
uint64_t java_method_hash(const struct java_facts *facts, const struct runtime_host *host,
                          const struct java_method *method, uint32_t position);

/* Whether it is the native method under which a virtual thread's frames begin. */
bool java_method_enters_continuation(const struct java_facts *facts,
                                     const struct runtime_host *host,
                                     const struct java_method *method);

/* `position` is an offset in the method's bytecode. */
bool java_method_describe(const struct java_facts *facts, const struct runtime_host *host,
                          const struct java_method *method, uint32_t position,
                          struct runtime_line *line);

#endif
