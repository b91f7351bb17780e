#include <stdlib.h>

#include "analysis/leaks.h"
#include "cli/reading.h"
#include "inspect/leaks/scan.h"
#include "targets/target.h"

enum { LEAKED = 1 /* the exit status */ };

static const struct flag flags[] = {
    {READING_SUPPRESSIONS},
    {READING_FORMAT},
    {READING_OUTPUT},
    {READING_SCALE},
    {"top", 0, "N", "List only the N sites that lost most"},
    {READING_GROUP},
    {READING_FILTER},
    {READING_CATEGORIES},
    {READING_HIDE},
    {READING_SHOW_HIDDEN},
    {READING_LEDGER_DIR},
    {0},
};

static bool check_scanned(const struct profile *profile, struct error *error)
{
    const struct profile_process *missed = NULL;

    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].scan.done)
            return true;
        if (missed == NULL && leaks_why_unscanned(&profile->processes[i]) != NULL)
            missed = &profile->processes[i];
    }
    if (missed == NULL)
        return fail(error, "this image was replaced by exec, which leaves nothing to scan");
    return fail(error, "process %u was not scanned for leaks: %s", missed->pid,
                leaks_why_unscanned(missed));
}

/* Returns the exit status; `error` is set if that is COMMAND_FAILED. */
static int print_leaks(const struct arguments *arguments, const struct profile *profile,
                       const struct report_options *options, struct error *error)
{
    if (!check_scanned(profile, error) || !report_check(profile, options, error))
        return COMMAND_FAILED;

    struct view *view = report_view(profile, options);
    enum leaks_verdict verdict = leaks_judge(view).verdict;
    bool is_printed = reading_print(arguments, view, options, error);

    view_free(view);
    if (is_printed && verdict == LEAKS_UNSURE)
        error_set(error, "no leak was found, but one may have been missed; see the report's notes");
    if (!is_printed || verdict == LEAKS_UNSURE)
        return COMMAND_FAILED;
    return verdict == LEAKS_FOUND ? LEAKED : EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    struct report_options options = {.kind = REPORT_LEAKS};
    int status = reading_parse_options(arguments, &options);

    if (status == EXIT_SUCCESS) {
        const char *target = arguments->operands[0];
        struct error error;
        struct process process = process_open(process_parse_id(target));
        struct profile *profile =
            process.ledger >= 0
                ? scan_running(&process, &error)
                : target_load(target, command_flag(arguments, "ledger-dir"), &error);

        process_close(&process);
        status =
            profile != NULL ? print_leaks(arguments, profile, &options, &error) : COMMAND_FAILED;
        if (status == COMMAND_FAILED)
            complain("%s", error.message);
        profile_free(profile);
    }
    reading_free_focus(&options.focus);
    return status;
}

const struct command leaks_command = {
    .name = "leaks",
    .operands = "TARGET",
    .summary = "Show the blocks that nothing points to any more",
    .description = READING_TARGET_HELP
    "\nA running process is paused while its pointers are copied, which takes ptrace. Files\n"
    "and folders hold what `nmt run --at-exit leaks` found.\n\n"
    "The status is 1 for a leak, and 2 if none was found but one may have been missed.\n",
    .examples = "  nmt leaks 4158 --top 5\n"
                "  nmt leaks out --suppressions known.supp\n",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
