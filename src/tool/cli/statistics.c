#include "cli/reading.h"

static const struct flag flags[] = {
    {READING_FORMAT},     {READING_OUTPUT},        {READING_SCALE},
    {READING_LEDGER_DIR}, READING_SELECTION_FLAGS, {0},
};

const struct command statistics_command = {
    .name = "statistics",
    .operands = "TARGET...",
    .summary = "Show the tracker's own tables and memory, and anything it dropped",
    .description = READING_TARGETS_HELP,
    .examples = "  nmt statistics 4158\n"
                "  nmt statistics out --format json | jq .truncated\n",
    .flags = flags,
    .kind = REPORT_STATISTICS,
    .work = reading_report_operands,
};
