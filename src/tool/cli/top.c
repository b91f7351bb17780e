#include "cli/reading.h"

#include "base/clock.h"
#include "base/progress.h"
#include "format/quantity.h"
#include "top/top.h"

#include <stdlib.h>

static const uint64_t shortest_ns = NS_PER_SECOND / 10, longest_ns = UINT64_C(3600) * NS_PER_SECOND;

static const struct flag flags[] = {
    {"every", 0, "TIME", "How often to read the process, from 100ms to 1h (1s)"},
    {READING_FULL_NAMES},
    READING_FOCUS_FLAGS,
    {READING_LEDGER_DIR},
    READING_SELECTION_FLAGS,
    {0},
};

static int work(struct reading *reading)
{
    const struct arguments *arguments = reading->arguments;
    const char *every = command_flag(arguments, "every");
    struct top_request request = {reading_pid(reading, "`nmt detail` and `nmt trend` read files"),
                                  NS_PER_SECOND, reading->ledger_dir, &reading->options.query.focus,
                                  reading->options.full_names};

    if (request.pid == 0)
        return COMMAND_FAILED;
    if (every != NULL && (!quantity_parse_duration(every, &request.every_ns) ||
                          request.every_ns < shortest_ns || request.every_ns > longest_ns))
        return command_bad_value(arguments, "every", "a time from 100ms to 1h, such as 2s");
    progress_allow(0); /* it would draw over the screen */
    return top_run(&request, &reading->error) ? EXIT_SUCCESS : COMMAND_FAILED;
}

const struct command top_command = {
    .name = "top",
    .operands = "PID",
    .summary = "Watch a process's sites in the terminal",
    .description = "Shows what each site holds, how much that has grown since a baseline, and how\n"
                   "fast it allocates. Press ? for the keys, and q to quit.\n",
    .examples = "  nmt top 4158\n"
                "  nmt top 4158 --group library --every 5s\n",
    .flags = flags,
    .work = work,
};
