#include "base/memory.h"
#include "cli/command.h"
#include "cli/configure.h"
#include "cli/reading.h"
#include "collect/child.h"
#include "collect/preload.h"
#include "collect/report_folder.h"
#include "collect/supervisor.h"
#include "format/decimal.h"
#include "format/output_formats.h"
#include "format/settings.h"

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
    int folder = report_folder_make(*path, role, error);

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
    bool has_gate = command_flag(arguments, "error-exitcode") != NULL;

    if (has_gate)
        configure_variable("NMT_AT_EXIT", "leaks");
    if (!configure_settings(arguments, &settings, error) || !preload_set_environment(error))
        return false;

    if (settings.interval_ns == 0 && command_flag(arguments, "keep") != NULL)
        return fail(error, "--keep bounds the periodic reports, so it needs --every");
    if (settings.interval_ns == 0 && command_flag(arguments, "format") != NULL)
        return fail(error, "--format is that of the periodic reports, so it needs --every; after a "
                           "run, `nmt detail DIR --format FORMAT` writes any");
    if (has_gate && settings.at_exit != SETTINGS_LEAKS)
        return fail(error, "--error-exitcode looks for leaks, so --at-exit can only be leaks");
    if (settings.at_exit == SETTINGS_LEAKS && settings.sample_bytes != 0)
        return fail(error, "a leak scan must know every block, so it cannot go with --sample");
    if (settings.at_exit == SETTINGS_RAW && supervisor->focus.suppressions.count > 0)
        return fail(error, "--suppressions needs names, and --at-exit raw finds none");
    if (settings.sample_bytes != 0 && settings.limit != NULL)
        return fail(error, "--limit (NMT_LIMIT) needs exact figures, so it cannot go with --sample "
                           "(NMT_SAMPLE)");

    char *shown_output = memory_format("%s", settings.output);
    bool is_ready =
        prepare_folder(&settings.ledger_dir, ledger_dir, "ledger folder", "NMT_LEDGER_DIR",
                       error) &&
        prepare_folder(&settings.output, output, "output folder", "NMT_OUTPUT", error) &&
        supervisor_start(supervisor, &settings, shown_output, error);

    free(shown_output);
    if (is_ready) {
        decimal_format(run, supervisor->run);
        configure_variable(FILE_NAMES_RUN_VARIABLE, run);
    }
    return is_ready;
}

/* Returns the supervisor's bits. */
static int wait_for_reports(struct child *child)
{
    int status = child_wait_for_sibling(child);

    if (WIFSIGNALED(status))
        complain("the writing of reports was cut short (%s); `nmt ps` lists what is left",
                 strsignal(WTERMSIG(status)));
    if (!WIFEXITED(status) || WEXITSTATUS(status) == ERROR_STATUS)
        return SUPERVISOR_UNWRITTEN;
    return WEXITSTATUS(status);
}

/* Sets `leak_status` to 0 if there is no gate. */
static bool parse_gate(const struct arguments *arguments, int *leak_status)
{
    const char *text = command_flag(arguments, "error-exitcode");
    uint64_t number = 0;
    const char *end = text != NULL ? decimal_parse(text, &number) : "";

    if (text != NULL && (end == NULL || *end != '\0' || number < 1 || number > UINT8_MAX)) {
        command_bad_value(arguments, "error-exitcode", "a whole number from 1 to 255");
        return false;
    }
    *leak_status = (int)number;
    return true;
}

static int final_status(int program_status, int findings, int leak_status)
{
    if (leak_status != 0 && (findings & SUPERVISOR_LEAKS))
        return leak_status;
    if (program_status != 0)
        return WIFSIGNALED(program_status) ? SIGNAL_STATUS_BASE + WTERMSIG(program_status)
                                           : WEXITSTATUS(program_status);
    if (leak_status != 0 && (findings & SUPERVISOR_UNSURE)) {
        complain("--error-exitcode: the run cannot pass, since a leak may have been missed");
        return CHILD_OWN_FAILURE;
    }
    return findings & SUPERVISOR_UNWRITTEN ? CHILD_OWN_FAILURE : EXIT_SUCCESS;
}

static int run_program(const struct arguments *arguments)
{
    struct supervisor supervisor = {.is_quiet = command_flag(arguments, "quiet") != NULL};
    struct child child;
    struct error error;
    int leak_status;

    if (!parse_gate(arguments, &leak_status) ||
        reading_parse_focus(arguments, &supervisor.focus) != EXIT_SUCCESS)
        return CHILD_OWN_FAILURE;
    child_prepare(&child);
    if (!prepare_run(arguments, &supervisor, &error)) {
        complain("%s", error.message);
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
    return final_status(status, wait_for_reports(&child), leak_status);
}

/* One for each entry of settings_table, two for the gate, and --quiet. */
static const struct flag run_flags[] = {
    {"output", 'o', "DIR", "Where reports and snapshots go (NMT_OUTPUT; default nmt-reports)"},
    {"level", 0, "LEVEL", "off, summary (categories only) or detail (NMT_LEVEL; default detail)"},
    {"limit", 0, "RULES",
     "[CATEGORY:]SIZE[:oom|:fatal],... caps the heap (NMT_LIMIT; default none)"},
    {"sample", 0, "SIZE", "Estimate, from one sample in SIZE bytes (NMT_SAMPLE; default off)"},
    {"sample-seed", 0, "N", "Make the samples repeatable (NMT_SAMPLE_SEED)"},
    {"depth", 0, "N", "Frames kept for each stack, 1 to 256 (NMT_DEPTH; default 32)"},
    {"at-exit", 0, "WHAT", "report, leaks to scan too, or raw ledgers (NMT_AT_EXIT; report)"},
    {"ledger-dir", 0, "DIR", "Where live ledgers are kept (NMT_LEDGER_DIR; default /dev/shm)"},
    {"every", 0, "TIME", "Report at this interval too, such as 30s (NMT_INTERVAL; default off)"},
    {"keep", 0, "LIMIT", "Of those: 100, 500M or 7d (NMT_KEEP; default 1000 and 256M)"},
    {"format", 0, "LIST", "Of those: " OUTPUT_FORMAT_NAMES " (NMT_FORMAT)"},
    {"error-exitcode", 0, "N", "Scan for leaks at exit, and exit with N if there is one"},
    {READING_SUPPRESSIONS},
    {"quiet", 0, NULL, "At the end, print only a leak scan's result and problems"},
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
        "cannot be run, 127 if it is not found, and 125 if nmt itself fails. With\n"
        "--error-exitcode, 125 takes the place of 0 if a process could not be scanned.\n",
    .examples = "  nmt run -o out -- ./server --port 80\n"
                "  nmt run --every 30s --keep 7d -o out -- ./server\n"
                "  nmt run --error-exitcode 1 --suppressions known.supp -- ./tests\n"
                "  nmt run --depth 64 -- make test\n",
    .flags = run_flags,
    .min_operands = 1,
    .wraps_program = true,
    .usage_status = CHILD_OWN_FAILURE,
    .run = run_program,
};
