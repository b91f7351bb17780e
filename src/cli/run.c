#include "cli/child.h"
#include "cli/command.h"
#include "cli/configure.h"
#include "cli/preload.h"
#include "cli/store.h"
#include "cli/supervisor.h"
#include "format/decimal.h"
#include "format/settings.h"
#include "profile/memory.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_STATUS_BASE = 128 };

/* Makes `*path` absolute, in `absolute`: the program may change its directory and then exec. */
static bool prepare_folder(const char **path, char absolute[PATH_MAX], const char *role,
                           const char *variable, struct error *error)
{
    int folder = store_make_folder(*path, role, error);

    if (folder < 0)
        return fail(error, "%s; choose another with %s", error->message, variable);
    close(folder);
    if (realpath(*path, absolute) == NULL)
        return fail(error, "cannot find the %s %s: %s", role, *path, strerror(errno));
    *path = absolute;
    configure_variable(variable, absolute);
    return true;
}

static bool prepare_run(const struct arguments *arguments, struct supervisor *supervisor,
                        struct error *error)
{
    char output[PATH_MAX], ledger_dir[PATH_MAX], run[DECIMAL_MAX];
    struct settings settings;

    if (!configure_settings(arguments, &settings, error) || !preload_set_environment(error))
        return false;

    if (settings.interval_ns == 0 && command_flag(arguments, "keep") != NULL)
        return fail(error, "--keep bounds the periodic reports, so it needs --every");

    char *shown_output = memory_format("%s", settings.output);
    bool is_ready =
        prepare_folder(&settings.ledger_dir, ledger_dir, "ledger folder", "NMT_LEDGER_DIR",
                       error) &&
        prepare_folder(&settings.output, output, "output folder", "NMT_OUTPUT", error) &&
        supervisor_start(supervisor, &settings, shown_output, error);

    free(shown_output);
    if (is_ready) {
        decimal_format(run, supervisor->run);
        configure_variable(NAMES_RUN_VARIABLE, run);
    }
    return is_ready;
}

static bool wait_for_reports(struct child *child)
{
    int status = child_wait_for_sibling(child);

    if (WIFSIGNALED(status))
        command_complain("the writing of reports was cut short (%s); `nmt ps` lists what is left",
                         strsignal(WTERMSIG(status)));
    return status == 0;
}

static int run_program(const struct arguments *arguments)
{
    struct supervisor supervisor;
    struct child child;
    struct error error;

    child_prepare(&child);
    if (!prepare_run(arguments, &supervisor, &error)) {
        command_complain("%s", error.message);
        return CHILD_OWN_FAILURE;
    }
    child.sibling = supervisor.pid;
    preload_check_program(arguments->operands[0]);

    int failure = child_start(&child, arguments->operands);

    if (failure != 0) {
        supervisor_cancel(&supervisor);
        wait_for_reports(&child);
        return failure;
    }
    supervisor_follow(&supervisor, child.pid);
    child_close_inherited();

    int status = child_wait(&child);

    supervisor_finish(&supervisor, WIFSIGNALED(status) ? WTERMSIG(status) : 0);
    if (!wait_for_reports(&child) && status == 0)
        return CHILD_OWN_FAILURE;
    return WIFSIGNALED(status) ? SIGNAL_STATUS_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

/* One for each entry of settings_table. */
static const struct flag run_flags[] = {
    {"output", 'o', "DIR", "Where reports and snapshots go (NMT_OUTPUT; default nmt-reports)"},
    {"level", 0, "LEVEL", "off, summary (categories only) or detail (NMT_LEVEL; default detail)"},
    {"limit", 0, "RULES",
     "[CATEGORY:]SIZE[:oom|:fatal],... caps the heap (NMT_LIMIT; default none)"},
    {"sample", 0, "SIZE", "Estimate, from one sample in SIZE bytes (NMT_SAMPLE; default off)"},
    {"sample-seed", 0, "N", "Make the samples repeatable (NMT_SAMPLE_SEED)"},
    {"depth", 0, "N", "Frames kept for each stack, 1 to 256 (NMT_DEPTH; default 32)"},
    {"at-exit", 0, "WHAT", "report, or raw to keep unnamed ledgers (NMT_AT_EXIT; default report)"},
    {"ledger-dir", 0, "DIR", "Where live ledgers are kept (NMT_LEDGER_DIR; default /dev/shm)"},
    {"every", 0, "TIME", "Report at this interval too, such as 30s (NMT_INTERVAL; default off)"},
    {"keep", 0, "LIMIT", "Of those: 100, 500M or 7d (NMT_KEEP; default 1000 and 256M)"},
    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENTS]",
    .summary = "Run a program, and report what it and its children allocate",
    .description =
        "Each process gets a text report and a snapshot in the output folder. When the program\n"
        "ends, the largest sites of all of them are printed on stderr.\n\n"
        "The exit status is the program's, or 128+N after signal N. It is 126 if the program\n"
        "cannot be run, 127 if it is not found, and 125 if nmt itself fails.\n",
    .examples = "  nmt run -o out -- ./server --port 80\n"
                "  nmt run --every 30s --keep 7d -o out -- ./server\n"
                "  nmt run --depth 64 -- make test\n",
    .flags = run_flags,
    .min_operands = 1,
    .wraps_program = true,
    .usage_status = CHILD_OWN_FAILURE,
    .run = run_program,
};
