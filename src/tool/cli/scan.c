#include "inspect/leaks/scan.h"
#include "cli/command.h"
#include "format/decimal.h"
#include "proc/procfs.h"
#include "targets/ledgers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool parse_number(const char *text, uint64_t *number)
{
    const char *end = decimal_parse(text, number);

    return end != NULL && *end == '\0';
}

/* A failed scan is recorded too, so that the report can say why. */
static bool scan_into(int ledger, const struct ledger_name *name, struct scan_exit exiting)
{
    struct verdicts verdicts = {0};
    struct profile *profile = NULL;
    struct error error;

    /* As after unshare: our ids are then not those of the process, or of /proc. */
    if (name->pid_namespace != procfs_own_namespace())
        error_set(&error, "its children are in another pid namespace, or it has no /proc");
    else
        profile = scan_process((int)name->pid, ledger, exiting, &verdicts, &error);
    if (profile == NULL)
        verdicts.scan.problem = error.message;
    profile_free(profile);

    bool is_kept = verdicts_append(&verdicts, ledger);

    free(verdicts.items);
    return is_kept;
}

static int run_scan(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    uint64_t tid, stack_pointer;
    struct ledger_name name;
    sigset_t signals;

    if (!file_names_parse_ledger(basename(path), &name) ||
        !parse_number(arguments->operands[1], &tid) || tid > INT_MAX ||
        !parse_number(arguments->operands[2], &stack_pointer)) {
        complain("scan is for libnmt.so to call; `nmt leaks PID` scans a process");
        return COMMAND_FAILED;
    }
    /* We inherit a mask that blocks all, and reading a ledger needs SIGBUS. */
    sigemptyset(&signals);
    sigaddset(&signals, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);

    int ledger = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

    if (ledger >= 0 && scan_into(ledger, &name, (struct scan_exit){(int)tid, stack_pointer}))
        return EXIT_SUCCESS;
    complain("no leak scan was recorded in %s: %s", path, strerror(errno));
    return COMMAND_FAILED;
}

const struct command scan_command = {
    .name = "scan",
    .operands = "LEDGER THREAD STACK_POINTER",
    .summary = "Look for leaks in a process that waits in exit",
    .description = "libnmt.so calls this under NMT_AT_EXIT=leaks. The verdicts are added to the "
                   "ledger.\n",
    .examples = "  nmt leaks 4158   # is what scans a running process\n",
    .min_operands = 3,
    .max_operands = 3,
    .hidden = true,
    .run = run_scan,
};
