#include "cli/reading.h"

static const struct flag flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    {READING_SCALE},
    {"ledger-dir", 0, "DIR", "The ledger folder (NMT_LEDGER_DIR; default /dev/shm)"},
    READING_PROCESS_FLAGS,
    {0},
};

static int work(struct reading *reading)
{
    struct process_list list;
    int status = COMMAND_FAILED;

    if (process_list_read(&list, reading->ledger_dir, &reading->plan.selection, &reading->error))
        status = READING_PRINT(reading, process_list, &list);
    arena_free(&list.arena);
    return status;
}

const struct command ps_command = {
    .name = "ps",
    .summary = "List tracked processes, running or killed",
    .description = "Lists your processes that have a ledger in the ledger folder, oldest first.\n"
                   "Root sees every user's. `nmt detail PID` reads any of them.\n",
    .examples = "  nmt ps\n"
                "  nmt ps --format json | jq '.processes[].pid'\n",
    .flags = flags,
    .work = work,
};
