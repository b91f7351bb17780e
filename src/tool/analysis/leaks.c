#include "analysis/leaks.h"

#include "profile/amount.h"

#include <sys/param.h>

/* A clause; NULL if the process was scanned, or is an image that exec replaced. */
static const char *why_unscanned(const struct profile_process *process)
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

static bool was_scanned(const struct profile_process *process)
{
    return process->scan.done;
}

static bool was_missed(const struct profile_process *process)
{
    return why_unscanned(process) != NULL;
}

static bool was_partly_read(const struct profile_process *process)
{
    return process->scan.unreadable_bytes > 0;
}

static bool has_unknown_layout(const struct profile_process *process)
{
    return process->scan.unknown_layout != NULL;
}

bool leaks_check(const struct profile *profile, struct error *error)
{
    const struct profile_process *missed = notes_concerned(profile, was_missed).first;

    if (notes_concerned(profile, was_scanned).count > 0)
        return true;
    if (missed == NULL)
        return fail(error, "this image was replaced by exec, which leaves nothing to scan");
    return fail(error, "process %u was not scanned for leaks: %s", missed->pid,
                why_unscanned(missed));
}

static struct leaks judge(const struct table *table, const struct notes *notes, size_t unscanned)
{
    const struct profile *profile = table->profile;
    struct leaks leaks = {.scanned = notes_concerned(profile, was_scanned).count,
                          .unscanned = unscanned};

    for (size_t i = 0; i < profile->process_count; i++)
        leaks.longest_pause_ns = MAX(leaks.longest_pause_ns, profile->processes[i].scan.pause_ns);
    leaks.is_unsure = leaks.scanned == 0 || profile->total.allocated.blocks == 0;
    for (size_t i = 0; i < notes->count; i++)
        leaks.is_unsure |= note_kinds[notes->items[i].id].leaks != NOTE_SURE;
    if (amount_all_lost(&table->total.now).blocks > 0)
        leaks.verdict = LEAKS_FOUND;
    else if (leaks.is_unsure)
        leaks.verdict = LEAKS_UNSURE;
    return leaks;
}

void leaks_add(struct analysis *analysis)
{
    struct table *table = analysis->table;
    struct notes *notes = &analysis->notes;
    struct concerned missed = notes_concerned(table->profile, was_missed);
    struct concerned misfit = notes_concerned(table->profile, has_unknown_layout);

    table->lists[TABLE_HEAP].columns |= COLUMNS_LEAKS;
    for (enum table_list_id id = 0; id < TABLE_LIST_COUNT; id++) {
        table->lists[id].listing.order = COLUMN_ALL_LOST_BYTES;
        if (id != TABLE_HEAP)
            table->lists[id].listing.max_rows = 0;
    }
    analysis->weight = COLUMN_ALL_LOST_BYTES;
    analysis->weight_name = "lost";
    if (missed.count > 0)
        notes_add_about(notes, NOTE_NOT_SCANNED, missed, "not scanned for leaks: %s",
                        why_unscanned(missed.first));
    notes_add_about(notes, NOTE_UNREADABLE_MEMORY, notes_concerned(table->profile, was_partly_read),
                    "some of its memory could not be read, and may point to blocks that seem lost");
    if (misfit.count > 0)
        notes_add_about(notes, NOTE_UNKNOWN_LAYOUT, misfit,
                        "glibc's heap is not laid out as nmt expects, so leaks may be hidden: %s",
                        misfit.first->scan.unknown_layout);

    struct leaks leaks = judge(table, notes, missed.count);

    analysis->leaks = arena_copy(&analysis->arena, &leaks, sizeof leaks);
}
