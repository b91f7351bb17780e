#include "analysis/leaks.h"

#include <string.h>
#include <sys/param.h>

#include "analysis/notes.h"
#include "profile/amount.h"

const char *leaks_why_unscanned(const struct profile_process *process)
{
    if (process->scan.done || process->state == PROFILE_REPLACED)
        return NULL;
    if (process->scan.problem != NULL)
        return process->scan.problem;
    if (process->sample_bytes != 0)
        return "it was sampled, and a scan must know every block; start it without --sample or "
               "NMT_SAMPLE";
    switch (process->state) {
    case PROFILE_RUNNING:
        return "it was still running; `nmt leaks PID` scans a live process";
    case PROFILE_LOST_AT_EXEC:
        return "it became a program that is not tracked";
    case PROFILE_EXITED:
        if (process->flags & LEDGER_CONFINED)
            return "under its seccomp filter it could not start the scan";
        return "that takes `nmt run --at-exit leaks` or NMT_AT_EXIT=leaks, and a process that "
               "keeps its user and its root folder";
    default:
        return "it ended without exiting, and its memory went with it";
    }
}

static bool casts_doubt(const struct note *note)
{
    static const char *const codes[] = {
        "not_scanned", "unreadable_memory", "nothing_tracked", "unseen_frees", "dropped_mappings",
    };

    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (strcmp(note->code, codes[i]) == 0)
            return true;
    }
    return note->hides_growth;
}

struct leaks_summary leaks_judge(const struct view *view)
{
    struct leaks_summary summary = {0};
    struct notes notes = notes_collect(view);

    for (size_t i = 0; i < notes.count; i++)
        summary.is_unsure |= casts_doubt(&notes.items[i]);
    notes_free(&notes);
    for (size_t i = 0; i < view->profile->process_count; i++) {
        const struct profile_process *process = &view->profile->processes[i];

        summary.scanned += process->scan.done;
        summary.unscanned += leaks_why_unscanned(process) != NULL;
        summary.longest_pause_ns = MAX(summary.longest_pause_ns, process->scan.pause_ns);
    }
    summary.is_unsure |= summary.scanned == 0 || view->profile->total.allocated.blocks == 0;
    if (amount_all_lost(&view->total).blocks > 0)
        summary.verdict = LEAKS_FOUND;
    else if (summary.is_unsure)
        summary.verdict = LEAKS_UNSURE;
    return summary;
}
