#include "cli/reading.h"

#include "format/quantity.h"
#include "inspect/threads/threads.h"

#include <stdlib.h>

#define DEFAULT_TIMEOUT "200ms"

static const uint64_t least_timeout_ns = UINT64_C(1000000);
static const uint64_t most_timeout_ns = UINT64_C(60000000000);

static const struct flag flags[] = {
    {"thread", 0, "NAME|TID", "Only this thread and its fibers; may be repeated"},
    {"timeout", 0, "TIME", "How long to wait for a thread to stop; " DEFAULT_TIMEOUT " by default"},
    {READING_FORMAT},
    {READING_OUTPUT},
    READING_STACK_FLAGS,
    READING_HIDING_FLAGS,
    {"no-inlined", 0, NULL, "Leave out inlined calls"},
    READING_SELECTION_FLAGS,
    {0},
};

static int work(struct reading *reading)
{
    const struct arguments *arguments = reading->arguments;
    const char *timeout = command_flag(arguments, "timeout");
    struct threads_request request = {
        .pid = reading_pid(reading, "only a running process has threads")};
    struct thread_dump dump;
    struct threads threads;
    int status = COMMAND_FAILED;

    if (request.pid == 0)
        return status;
    if (!quantity_parse_duration(timeout ? timeout : DEFAULT_TIMEOUT, &request.timeout_ns) ||
        request.timeout_ns < least_timeout_ns || request.timeout_ns > most_timeout_ns)
        return command_bad_value(arguments, "timeout", "a time from 1ms to 60s");
    request.wanted = command_flags(arguments, "thread", &request.wanted_count);
    if (threads_take(&dump, &request, &reading->error)) {
        threads_open(&threads, &dump, &reading->options.query.focus);
        status = READING_PRINT(reading, threads, &threads);
        threads_close(&threads);
    }
    threads_free(&dump);
    free((void *)request.wanted);
    return status;
}

const struct command threads_command = {
    .name = "threads",
    .operands = "PID",
    .summary = "Show the stack of every thread and registered fiber",
    .description =
        "Stops the process for a moment, as a debugger would and with the same permission,\n"
        "and prints its stacks with equal ones grouped. The process need not be tracked,\n"
        "except for its fibers to be listed.\n",
    .examples = "  nmt threads 4158\n"
                "  nmt threads 4158 --thread worker --format json\n",
    .flags = flags,
    .work = work,
};
