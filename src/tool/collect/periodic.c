#include "collect/periodic.h"

#include "base/clock.h"
#include "base/complain.h"

void periodic_start(struct periodic *periodic, struct sweep *sweep, const struct settings *settings)
{
    *periodic = (struct periodic){
        .sweep = sweep,
        .retention = {.keep = settings->keep, .run = sweep->run},
        .formats = settings->formats,
        .interval_ns = settings->interval_ns,
        .due_ns = clock_ns(CLOCK_MONOTONIC) + settings->interval_ns,
    };
}

int periodic_pause_ms(const struct periodic *periodic, int most_ms)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);

    if (periodic->interval_ns == 0 || periodic->due_ns > now + (uint64_t)most_ms * NS_PER_MS)
        return most_ms;
    return periodic->due_ns > now ? (int)((periodic->due_ns - now + NS_PER_MS - 1) / NS_PER_MS) : 0;
}

/* A running process may say otherwise for a moment, in a call of exec that then fails. A last
 * report written then would hide all its later ones. */
static bool is_worth_reporting(const struct profile *profile, const struct ledgers_file *file)
{
    return (file->status != LEDGERS_RUNNING || profile->processes[0].state == PROFILE_RUNNING) &&
           !sweep_is_empty_prelude(profile);
}

/* `nmt watch` sees only a part of a run, and each process writes its own report elsewhere. */
static void expect_no_others(struct profile_process *process, bool is_root)
{
    process->gauges[LEDGER_CHILDREN] = process->gauges[LEDGER_STARTED_CHILDREN] = 0;
    if (is_root)
        process->gauges[LEDGER_ELDER] = 0;
}

static bool write_report(struct periodic *periodic, const struct ledgers_file *file,
                         struct error *error)
{
    struct sweep *sweep = periodic->sweep;
    struct profile *profile = ledgers_load(&sweep->ledgers, file, error);
    bool is_written = profile != NULL, is_running = file->status == LEDGERS_RUNNING;

    if (profile != NULL && is_worth_reporting(profile, file)) {
        if (periodic->root.pid != 0)
            expect_no_others(&profile->processes[0],
                             process_name_is_same(file->name, periodic->root));
        sweep_name(sweep, profile);
        if (is_running && periodic->formats & 1U << REPORT_PROMETHEUS)
            textfile_add(&periodic->textfile, profile, file->pid);
        is_written =
            report_folder_write(&sweep->output, profile,
                                is_running ? REPORT_FOLDER_PERIODIC : REPORT_FOLDER_LAST_IF_MISSING,
                                is_running ? periodic->formats : 1U << REPORT_TEXT, error);
    }
    profile_free(profile);
    return is_written;
}

void periodic_add_last(struct periodic *periodic, const struct ledgers_file *file)
{
    struct error error;

    if (!write_report(periodic, file, &error)) {
        complain("%s; the last report of process %u is lost", error.message, file->name.pid);
        periodic->lost++;
    }
}

static void count_loss(struct periodic *periodic, const struct error *error)
{
    if (periodic->lost_lately++ == 0)
        complain("%s; this periodic report is lost, and the next will be tried", error->message);
    periodic->lost++;
    periodic->is_losing = true;
}

void periodic_add(struct periodic *periodic, const struct ledgers_file *file)
{
    struct error error;

    if (file->status < LEDGERS_EXITING && !write_report(periodic, file, &error))
        count_loss(periodic, &error);
}

static void write_textfile(struct periodic *periodic)
{
    struct error error;

    if (!textfile_write(&periodic->textfile, &periodic->sweep->output, &error))
        count_loss(periodic, &error);
}

void periodic_end(struct periodic *periodic)
{
    write_textfile(periodic);
    if (!periodic->is_losing && periodic->lost_lately > 0) {
        complain("periodic reports are being written again, after the loss of %zu",
                 periodic->lost_lately);
        periodic->lost_lately = 0;
    }
    periodic->is_losing = false;
    retention_apply(&periodic->retention, &periodic->sweep->output, false);

    /* Those that we were too slow for are skipped, so the rest keep their rhythm. */
    uint64_t late_ns = clock_ns(CLOCK_MONOTONIC) - periodic->due_ns;

    periodic->due_ns += (late_ns / periodic->interval_ns + 1) * periodic->interval_ns;
}

void periodic_finish(struct periodic *periodic)
{
    write_textfile(periodic);
    textfile_close(&periodic->textfile);
    if (periodic->interval_ns != 0)
        retention_apply(&periodic->retention, &periodic->sweep->output, true);
}
