#include "collect/sweep.h"

#include "analysis/notes.h"
#include "base/complain.h"
#include "format/output_formats.h"
#include "profile/merge.h"
#include "symbols/symbolize.h"

/* These bound our memory under a server that forks for ever. */
enum { MAX_BATCH_SITES = 100000, MAX_SUM_PROCESSES = 100000 };

bool sweep_next(struct sweep *sweep, size_t *cursor, struct ledgers_file *file)
{
    while (*cursor < sweep->ledgers.count) {
        const struct ledger_name *name = &sweep->ledgers.names[(*cursor)++];
        struct error ignored;

        if (name->run != sweep->run || !ledgers_open_file(&sweep->ledgers, name, file, &ignored))
            continue;
        if (!ledgers_is_set_aside(file))
            return true;
        ledgers_close_file(file);
    }
    return false;
}

static void finish(struct sweep *sweep, struct ledgers_file *file, bool sets_aside)
{
    if (sets_aside)
        ledgers_set_aside(file);
    ledgers_let_go(&sweep->ledgers, &file->name);
    ledgers_close_file(file);
    sweep->taken++;
}

static void finish_reported(struct sweep *sweep, struct ledgers_file *file)
{
    /* An exiting process may be about to give its ledger to `nmt collect`. */
    bool stays =
        file->status == LEDGERS_KILLED || (file->status == LEDGERS_EXITING && sweep->is_supervisor);

    if (!stays && file->status >= LEDGERS_EXITING)
        ledgers_remove(&sweep->ledgers, file);
    finish(sweep, file, stays);
}

void sweep_give_up(struct sweep *sweep, struct ledgers_file *file, const struct error *error)
{
    if (sweep->unwritten++ == 0)
        complain("%s; the ledger stays for now, and `nmt detail %s/%s` reads it", error->message,
                 sweep->ledgers.path, file->base_name);
    finish(sweep, file, sweep->is_supervisor && file->status >= LEDGERS_EXITING);
}

static void finish_damaged(struct sweep *sweep, struct ledgers_file *file,
                           const struct error *error)
{
    complain("%s", error->message);
    sweep->damaged++;
    finish(sweep, file, file->status >= LEDGERS_EXITING);
}

static bool may_hide_allocations(const struct profile *profile)
{
    struct notes notes = {0};
    bool may_hide = false;

    notes_add_profile(&notes, profile);
    for (size_t i = 0; i < notes.count; i++)
        may_hide |= note_kinds[notes.items[i].id].growth != NOTE_SURE;
    notes_free(&notes);
    return may_hide;
}

bool sweep_is_empty_prelude(const struct profile *profile)
{
    const struct profile_process *process = &profile->processes[0];

    return process->state == PROFILE_REPLACED && (process->flags & LEDGER_FORKED) != 0 &&
           profile->total.allocated.blocks == 0 && process->gauges[LEDGER_CHILDREN] == 0 &&
           process->gauges[LEDGER_STARTED_CHILDREN] == 0 && !may_hide_allocations(profile);
}

/* The module's exports are left out: the sum would add them again each time. */
static void remember_name(struct profile *sum, const struct profile *profile, uint32_t index)
{
    struct profile_location location = profile->locations[index];

    if (location.module == PROFILE_NONE)
        return;

    struct profile_module module = profile->modules[location.module];

    module.export_count = 0;
    location.module = profile_add_module(sum, &module);
    profile_add_location(sum, &location);
}

void sweep_name(struct sweep *sweep, struct profile *profile)
{
    if (sweep->sum == NULL)
        sweep->sum = profile_create();
    merge_take_names(profile, sweep->sum);
    symbolize_complete(profile);
    for (uint32_t i = 0; i < profile->location_count; i++)
        remember_name(sweep->sum, profile, i);
}

static bool add_to_sum(struct sweep *sweep, struct profile *profile, struct error *error)
{
    if (sweep->keeps_no_sum) {
        sweep_name(sweep, profile);
        return true;
    }
    if (sweep->sum == NULL)
        sweep->sum = profile_create();
    return merge_add(sweep->sum, profile, error) &&
           (sweep->chosen == NULL || sweep->is_sum_partial ||
            summing_add(sweep->chosen, profile, "the run", error));
}

bool sweep_chooses(const struct sweep *sweep, const struct profile *profile)
{
    return sweep->chosen == NULL ||
           selection_takes(&sweep->chosen->plan.selection, profile->processes);
}

/* Exec released what an image held. */
static void record_last(struct record *record, const struct profile *profile)
{
    struct record_process *process = record_find(record, &profile->processes[0]);

    if (!profile_called_exec(&profile->processes[0]))
        record_end(record, process, profile);
    else if (process != NULL)
        record_end(record, process, NULL);
}

void sweep_add_loaded(struct sweep *sweep, struct ledgers_file *file, struct profile *profile)
{
    struct error error;

    if (sweep->record != NULL && sweep_chooses(sweep, profile))
        record_last(sweep->record, profile);
    if (sweep_is_empty_prelude(profile)) {
        profile_free(profile);
        finish_reported(sweep, file);
    } else if (!sweep->is_raw && !add_to_sum(sweep, profile, &error)) {
        profile_free(profile);
        finish_damaged(sweep, file, &error);
    } else {
        sweep->batch[sweep->batch_count++] = (struct sweep_item){*file, profile};
        sweep->batch_sites += profile->site_count;
        if (sweep->batch_count == SWEEP_BATCH || sweep->batch_sites > MAX_BATCH_SITES ||
            !ledgers_may_stay_open(file->descriptor, 2))
            sweep_flush(sweep);
    }
}

void sweep_add(struct sweep *sweep, struct ledgers_file *file, uint32_t signal)
{
    struct error error;

    /* A copy holds no lock, so that of a running process would read as a killed one's. */
    if (sweep->is_raw && file->status != LEDGERS_RUNNING) {
        if (report_folder_copy_ledger(&sweep->output, file, &error))
            finish_reported(sweep, file);
        else
            sweep_give_up(sweep, file, &error);
        return;
    }

    struct profile *profile = ledgers_load(&sweep->ledgers, file, &error);

    if (profile == NULL) {
        finish_damaged(sweep, file, &error);
        return;
    }
    if (profile->processes[0].state == PROFILE_ENDED)
        profile->processes[0].signal = signal;
    sweep_add_loaded(sweep, file, profile);
}

void sweep_flush(struct sweep *sweep)
{
    if (sweep->batch_count > 0 && !sweep->is_raw)
        symbolize_complete(sweep->sum);
    for (size_t i = 0; i < sweep->batch_count; i++) {
        struct sweep_item *item = &sweep->batch[i];
        /* Its process may have reported from a copy, which has the result of its scan too. */
        enum report_folder_kind kind =
            item->file.stat.st_nlink == 0 ? REPORT_FOLDER_LAST_IF_MISSING : REPORT_FOLDER_LAST;
        struct error error;

        if (!sweep->is_raw)
            merge_take_names(item->profile, sweep->sum);
        if (report_folder_write(&sweep->output, item->profile, kind,
                                sweep->is_raw ? 0 : 1U << REPORT_TEXT, &error))
            finish_reported(sweep, &item->file);
        else
            sweep_give_up(sweep, &item->file, &error);
        profile_free(item->profile);
    }
    sweep->batch_count = sweep->batch_sites = 0;
    if (sweep->sum != NULL && sweep->sum->process_count > MAX_SUM_PROCESSES) {
        profile_free(sweep->sum);
        sweep->sum = NULL;
        sweep->is_sum_partial = true;
    }
}

void sweep_close(struct sweep *sweep)
{
    profile_free(sweep->sum);
    report_folder_close(&sweep->output);
    ledgers_close(&sweep->ledgers);
}
