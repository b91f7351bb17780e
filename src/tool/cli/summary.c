#include "cli/reading.h"

static const struct flag flags[] = {
    {READING_ANY_FORMAT},    {READING_OUTPUT},
    {READING_SCALE},         {"top", 0, "N", "List only the N largest categories"},
    {READING_SORT},          READING_FILTER_FLAGS,
    {READING_AT_PEAK},       {READING_LEDGER_DIR},
    READING_SELECTION_FLAGS, {0},
};

const struct command summary_command = {
    .name = "summary",
    .operands = "TARGET...",
    .summary = "Show the totals by category",
    .description = READING_TARGETS_HELP,
    .examples = "  nmt summary 4158                # a running process\n"
                "  nmt summary out --scale MB      # the newest run in a folder\n"
                "  nmt summary out --format json | jq .total.peak_bytes\n",
    .flags = flags,
    .exports = true,
    .kind = REPORT_SUMMARY,
    .work = reading_report_operands,
};
