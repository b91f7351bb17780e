#include "attach/family.h"
#include "cli/configure.h"
#include "cli/reading.h"
#include "targets/process.h"

#include <stdlib.h>

static int read_pid(const struct arguments *arguments)
{
    int pid = process_parse_id(arguments->operands[0]);

    if (pid == 0)
        complain("'%s' is not a process id", arguments->operands[0]);
    return pid;
}

static int run_attach(const struct arguments *arguments)
{
    struct attach_request request = {0};
    struct error error;
    int pid = read_pid(arguments);

    if (pid != 0 && !configure_attach(arguments, &request, &error))
        complain("%s", error.message);
    else if (pid != 0 && reading_parse_naming(arguments) && family_attach(pid, request))
        return EXIT_SUCCESS;
    return COMMAND_FAILED;
}

static int run_detach(const struct arguments *arguments)
{
    int pid = read_pid(arguments);

    return pid != 0 && family_detach(pid) ? EXIT_SUCCESS : COMMAND_FAILED;
}

static const struct flag flags[] = {
    {CONFIGURE_OUTPUT},
    CONFIGURE_TRACKING_FLAGS,
    {"at-exit", 0, "WHAT", "report, or raw ledgers (NMT_AT_EXIT; default report)"},
    CONFIGURE_FILE_FLAGS,
    READING_NAMING_FLAGS,
    {CONFIGURE_ALLOW_SECCOMP},
    {0},
};

const struct command attach_command = {
    .name = "attach",
    .operands = "PID",
    .summary = "Start to track a process that is already running",
    .description =
        "Loads libnmt.so into the process, and returns once it counts. Every command then reads\n"
        "it, and the children that it forks, as it does any tracked process. Blocks from before\n"
        "are in no figure. Each process gets a last report at `nmt detach`, or when it ends.\n\n"
        "nmt needs the permission that a debugger would. It refuses where it might do harm.\n",
    .examples = "  nmt attach 4158\n"
                "  nmt attach 4158 --every 5m -o /var/log/nmt\n"
                "  nmt attach 4158 --python exact\n",
    .flags = flags,
    .run = run_attach,
};

const struct command detach_command = {
    .name = "detach",
    .operands = "PID",
    .summary = "Write a last report of an attached process, and stop tracking it",
    .description =
        "The children that it has forked meanwhile are detached too. The reports go to the output\n"
        "folder of `nmt attach`. The process runs at its own speed again, and can be attached "
        "anew.\n",
    .examples = "  nmt detach 4158\n",
    .run = run_detach,
};
