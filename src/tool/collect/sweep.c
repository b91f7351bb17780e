#include "collect/sweep.h"

#include "analysis/notes.h"
#include "base/complain.h"
#include "base/memory.h"
#include "format/output_formats.h"
#include "profile/merge.h"
#include "symbols/symbolize.h"
#include "targets/prune.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static void finish_unwritten(struct sweep *sweep, struct ledgers_file *file,
                             const struct error *error)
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
           !may_hide_allocations(profile);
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
    return merge_add(sweep->sum, profile, error);
}

void sweep_add_loaded(struct sweep *sweep, struct ledgers_file *file, struct profile *profile)
{
    struct error error;

    if (sweep_is_empty_prelude(profile)) {
        profile_free(profile);
        finish_reported(sweep, file);
    } else if (!sweep->is_raw && !add_to_sum(sweep, profile, &error)) {
        profile_free(profile);
        finish_damaged(sweep, file, &error);
    } else {
        sweep->batch[sweep->batch_count++] = (struct sweep_item){*file, profile};
        sweep->batch_sites += profile->site_count;
        if (sweep->batch_count == SWEEP_BATCH || sweep->batch_sites > MAX_BATCH_SITES)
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
            finish_unwritten(sweep, file, &error);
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
        struct error error;

        if (!sweep->is_raw)
            merge_take_names(item->profile, sweep->sum);
        if (report_folder_write(&sweep->output, item->profile, REPORT_FOLDER_LAST,
                                sweep->is_raw ? 0 : 1U << REPORT_TEXT, &error))
            finish_reported(sweep, &item->file);
        else
            finish_unwritten(sweep, &item->file, &error);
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

/* The output folder is the ledger's word, which is taken only from a ledger of our own. */
static struct profile *load_own(const struct ledgers *ledgers, const struct ledgers_file *file,
                                struct error *error)
{
    if (file->stat.st_uid != geteuid()) {
        error_set(error,
                  "%s/%s belongs to user %u, who alone may collect it; `nmt detail` reads it",
                  ledgers->path, file->base_name, file->stat.st_uid);
        return NULL;
    }

    struct profile *profile = ledgers_load(ledgers, file, error);

    if (profile != NULL && profile->processes[0].output == NULL) {
        error_set(error, "%s/%s names no output folder; `nmt detail` reads it", ledgers->path,
                  file->base_name);
        profile_free(profile);
        return NULL;
    }
    return profile;
}

/* An exiting process has a collector of its own. */
static void add_finished_relatives(struct sweep *sweep, const struct ledger_name *own)
{
    struct ledgers_file file;

    for (size_t cursor = 0; sweep_next(sweep, &cursor, &file);) {
        bool is_own =
            process_name_is_same(file.name, *own) && file.name.exec_number == own->exec_number;

        if (file.status >= LEDGERS_EXITED && !is_own)
            sweep_add(sweep, &file, 0);
        else
            ledgers_close_file(&file);
    }
}

bool sweep_collect(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct profile *profile = NULL;
    struct ledgers_file file = {.descriptor = -1};
    struct ledger_name name;
    struct error error;

    if (!file_names_parse_ledger(slash != NULL ? slash + 1 : path, &name)) {
        complain("%s is not named as a ledger is; `nmt detail` reads any copy", path);
        return false;
    }

    char *copy = memory_format("%s", path), *output = NULL;
    struct sweep sweep = {.output.folder = -1, .run = name.run};

    if (ledgers_open(&sweep.ledgers, dirname(copy), &error) &&
        ledgers_open_file(&sweep.ledgers, &name, &file, &error))
        profile = load_own(&sweep.ledgers, &file, &error);

    bool is_read = profile != NULL;

    if (is_read) {
        sweep.output.path = output = memory_format("%s", profile->processes[0].output);
        /* Before our own ledger is removed, which shows that earlier images were replaced. */
        add_finished_relatives(&sweep, &name);
        sweep_add_loaded(&sweep, &file, profile);
        sweep_flush(&sweep);
    } else {
        complain("no report was written: %s", error.message);
        ledgers_close_file(&file);
    }
    if (sweep.ledgers.folder >= 0)
        prune_ledgers(&sweep.ledgers);
    sweep_close(&sweep);
    free(output);
    free(copy);
    return is_read && sweep.unwritten == 0;
}
