#include "cli/reading.h"

#include "targets/baselines.h"

#include <stdlib.h>

static const struct flag flags[] = {
    {"output", 'o', "FILE", "Write the snapshot to FILE, and remember nothing"},
    {"ledger-dir", 0, "DIR", "Where ledgers and remembered baselines are kept"},
    READING_SELECTION_FLAGS,
    {0},
};

static int work(struct reading *reading)
{
    const char *target = reading->arguments->operands[0];
    const char *path = command_flag(reading->arguments, "output");

    if (!baselines_take(target, reading->ledger_dir, &reading->plan.selection, path,
                        &reading->error))
        return COMMAND_FAILED;
    if (path == NULL)
        printf("Baseline taken; `nmt diff %s` shows what has changed since.\n", target);
    return EXIT_SUCCESS;
}

const struct command baseline_command = {
    .name = "baseline",
    .operands = "PID",
    .summary = "Take a snapshot for `nmt diff` to compare with",
    .description =
        "Without -o, it is remembered for that process and for you, in place of the last\n"
        "one. With -o, a snapshot, a ledger or an output folder will do for PID too.\n",
    .examples = "  nmt baseline 4158 && sleep 3600 && nmt diff 4158\n"
                "  nmt baseline 4158 -o monday.nmt\n"
                "  nmt baseline out -o accepted.nmt   # a whole run in one file\n",
    .flags = flags,
    .work = work,
};
