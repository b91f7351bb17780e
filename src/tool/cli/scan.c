#include "inspect/leaks/scan.h"
#include "analysis/leaks.h"
#include "base/number.h"
#include "base/signals.h"
#include "cli/command.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static int run_scan(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    uint64_t tid, stack_pointer;
    struct ledger_name name;
    struct error error;

    if (!file_names_parse_ledger(basename(path), &name) ||
        !number_parse(arguments->operands[1], 0, INT_MAX, &tid) ||
        !number_parse(arguments->operands[2], 0, UINT64_MAX, &stack_pointer)) {
        complain("scan is for libnmt.so to call; `nmt leaks PID` scans a process");
        return COMMAND_FAILED;
    }
    signals_prepare();
    if (scan_exiting(path, &name, (struct scan_exit){(int)tid, stack_pointer, leaks_match}, &error))
        return EXIT_SUCCESS;
    complain("no leak scan was recorded in %s: %s", path, error.message);
    return COMMAND_FAILED;
}

const struct command scan_command = {
    .name = "scan",
    .operands = "LEDGER THREAD STACK_POINTER",
    .summary = "Look for leaks in a process that waits in exit",
    .description = "libnmt.so calls this under NMT_AT_EXIT=leaks. The verdicts are added to the "
                   "ledger.\n",
    .examples = "  nmt leaks 4158   # is what scans a running process\n",
    .hidden = true,
    .run = run_scan,
};
