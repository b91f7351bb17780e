#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/progress.h"
#include "cli/reading.h"
#include "collect/report_folder.h"
#include "files/replace.h"
#include "files/snapshot.h"
#include "profile/estimate.h"
#include "symbols/symbolize.h"
#include "targets/baselines.h"
#include "targets/target.h"

static const struct flag flags[] = {
    {"output", 'o', "FILE", "Write the snapshot to FILE, and remember nothing"},
    {"ledger-dir", 0, "DIR", "Where ledgers and remembered baselines are kept"},
    {0},
};

static bool is_running(const struct profile *profile)
{
    return profile->process_count == 1 && profile->processes[0].state == PROFILE_RUNNING;
}

static bool check(const struct profile *profile, const char *target, const char *path,
                  struct error *error)
{
    if (path == NULL && (target[strspn(target, "0123456789")] != '\0' || !is_running(profile))) {
        return fail(error,
                    "%s is not the id of a running process, so its baseline cannot be remembered; "
                    "-o FILE writes one to a file",
                    target);
    }
    if (profile->total.allocated.blocks == 0 && !is_running(profile))
        return fail(error, "nothing was %s in %s, so it is of no use as a baseline",
                    estimate_rate_of(profile) != 0 ? "sampled" : "tracked", target);
    if (path != NULL && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail(error, "a snapshot is not text; redirect the output, or name a file");
    return true;
}

static bool write_file(const struct profile *profile, const char *path, struct error *error)
{
    struct replacement output;

    if (!replace_open(&output, path, error))
        return false;
    if (snapshot_write(profile, output.stream, output.name, error))
        return replace_commit(&output, error);
    replace_discard(&output);
    return false;
}

static bool remember(const struct profile *profile, const char *ledger_dir, struct error *error)
{
    const char *path = ledgers_folder(ledger_dir);
    int folder = report_folder_make(path, "ledger folder", error);
    struct ledgers ledgers;

    if (folder < 0)
        return false;
    close(folder);
    if (!ledgers_open(&ledgers, path, error))
        return false;
    baselines_prune(&ledgers);

    bool is_stored = baselines_store(&ledgers, profile, error);

    ledgers_close(&ledgers);
    return is_stored;
}

static int run(const struct arguments *arguments)
{
    const char *target = arguments->operands[0];
    const char *path = command_flag(arguments, "output");
    const char *ledger_dir = command_flag(arguments, "ledger-dir");
    struct error error;

    if (reading_check_output(arguments) != EXIT_SUCCESS)
        return COMMAND_FAILED;

    struct profile *profile = target_load(target, ledger_dir, &error);
    bool is_taken = profile != NULL && check(profile, target, path, &error);

    if (is_taken) {
        progress_allow(getpgrp());
        symbolize_complete(profile);
        is_taken = path != NULL ? write_file(profile, path, &error)
                                : remember(profile, ledger_dir, &error);
    }
    if (!is_taken)
        complain("%s", error.message);
    else if (path == NULL)
        printf("Baseline taken; `nmt diff %s` shows what has changed since.\n", target);
    profile_free(profile);
    return is_taken ? EXIT_SUCCESS : COMMAND_FAILED;
}

const struct command baseline_command = {
    .name = "baseline",
    .operands = "PID",
    .summary = "Take a snapshot for `nmt diff` to compare with",
    .description =
        "Without -o, it is remembered for that process and for you, in place of the last\n"
        "one. With -o, a snapshot, a ledger or an output folder will do for PID too.\n",
    .examples = "  nmt baseline 4158 && sleep 3600 && nmt diff 4158\n"
                "  nmt baseline 4158 -o monday.nmt\n"
                "  nmt baseline out -o accepted.nmt   # a whole run in one file\n",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
