#include "base/number.h"
#include "cli/configure.h"
#include "cli/reading.h"
#include "collect/watcher.h"
#include "targets/process.h"

#include <stdlib.h>

static bool read_settings(const struct arguments *arguments, struct settings *settings,
                          struct error *error)
{
    if (!configure_settings(arguments, settings, error))
        return false;
    return settings->interval_ns != 0 ||
           fail(error, "`nmt %s` needs an interval, such as --every 30s", arguments->command->name);
}

static int run_watch(const struct arguments *arguments)
{
    int pid = process_parse_id(arguments->operands[0]);
    struct settings settings;
    struct error error;

    if (!reading_parse_naming(arguments))
        return COMMAND_FAILED;
    if (pid == 0)
        error_set(&error, "'%s' is not a process id; `nmt ps` lists what is tracked",
                  arguments->operands[0]);
    else if (read_settings(arguments, &settings, &error) && watch_process(pid, &settings, &error))
        return EXIT_SUCCESS;
    complain("%s", error.message);
    return COMMAND_FAILED;
}

static int run_watch_run(const struct arguments *arguments)
{
    struct settings settings;
    struct error error;
    uint64_t run;

    if (!number_parse(arguments->operands[0], 1, UINT64_MAX, &run))
        complain("'%s' is not the id of a run", arguments->operands[0]);
    else if (!read_settings(arguments, &settings, &error))
        complain("no periodic reports: %s", error.message);
    else if (watch_run_id(run, &settings))
        return EXIT_SUCCESS;
    return COMMAND_FAILED;
}

static const struct flag watch_flags[] = {
    {"every", 0, "TIME", "The interval, such as 30s; at least 10ms (NMT_INTERVAL)"},
    {"keep", 0, "LIMIT", "A count, size or age: 100, 500M, 7d (NMT_KEEP; default 1000 and 256M)"},
    {"format", 0, "LIST", OUTPUT_FORMAT_NAMES " (NMT_FORMAT; default text)"},
    {"output", 'o', "DIR", "Where reports and snapshots go (NMT_OUTPUT; default nmt-reports)"},
    READING_NAMING_FLAGS,
    {0},
};

const struct command watch_command = {
    .name = "watch",
    .operands = "PID",
    .summary = "Write periodic reports of a process that is already tracked",
    .description =
        "The process and its descendants each get a text report and a snapshot: now, at each\n"
        "interval, and when they end. Older ones are removed as --keep says. The process is\n"
        "neither signalled nor paused, and may be in a container.\n\n"
        "The exit status is 0 once they have ended or Ctrl-C is typed, and 2 if a report was "
        "lost.\n",
    .examples = "  nmt watch 4242 --every 30s -o out\n"
                "  nmt watch 4242 --every 5m --keep 7d -o /var/log/nmt\n"
                "  nmt watch 4242 --every 1m --format pprof,prometheus -o out\n",
    .flags = watch_flags,
    .run = run_watch,
};

static const struct flag watch_run_flags[] = {
    {"every", 0, "TIME", "As NMT_INTERVAL"},
    {"keep", 0, "LIMIT", "As NMT_KEEP"},
    {"output", 'o', "DIR", "As NMT_OUTPUT"},
    {"ledger-dir", 0, "DIR", "As NMT_LEDGER_DIR"},
    {"at-exit", 0, "WHAT", "As NMT_AT_EXIT"},
    {"format", 0, "LIST", "As NMT_FORMAT"},
    {0},
};

const struct command watch_run_command = {
    .name = "watch-run",
    .operands = "RUN",
    .summary = "Write the periodic reports of a whole run",
    .description =
        "libnmt.so starts this when NMT_INTERVAL is set and the run has no watcher. RUN is the\n"
        "last number in the names of the run's ledgers. It ends when the run does.\n",
    .examples = "  nmt watch-run 1740906847000000000 --every 30s -o out\n",
    .flags = watch_run_flags,
    .hidden = true,
    .run = run_watch_run,
};
