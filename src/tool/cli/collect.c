#include "base/signals.h"
#include "cli/command.h"
#include "collect/collector.h"

#include <stdlib.h>

static int run_collect(const struct arguments *arguments)
{
    signals_prepare();
    return collector_run(arguments->operands[0]) ? EXIT_SUCCESS : COMMAND_FAILED;
}

const struct command collect_command = {
    .name = "collect",
    .operands = "LEDGER",
    .summary = "Write the reports of a process that has ended",
    .description =
        "libnmt.so calls this when its process exits, unless `nmt run` started it. It writes\n"
        "the snapshot and the text report to the output folder of that process, and removes the\n"
        "ledger. It does the same for other finished ledgers of the same run.\n\n"
        "Given a ledger folder, it prunes that, and writes the reports that would be lost.\n",
    .examples = "  nmt collect /dev/shm/nmt-4242-*.ledger   # try again after a full disk\n",
    .hidden = true,
    .run = run_collect,
};
