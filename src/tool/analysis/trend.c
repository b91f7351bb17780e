#include "analysis/trend.h"

#include "analysis/replay.h"
#include "base/memory.h"
#include "base/progress.h"
#include "targets/folder.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

static void count_profile(struct replay *replay, const struct profile *profile)
{
    struct table *table = replay->context;

    table_count(table, profile);
    replay_add(replay, 0, table->total.now.live.bytes);
    for (const uint32_t *row = table->counted; row < table->counted + table->counted_count; row++)
        replay_add(replay, *row + 1, table->rows[*row].measures.now.live.bytes);
}

/* Begins every series anew at the instant `first`. */
static bool start_at(struct trend *trend, struct replay *replay, size_t first, const char *folder,
                     struct error *error)
{
    size_t count = replay->timeline.instant_count - first;

    if (count < GROWTH_MIN_INSTANTS) {
        return fail(
            error,
            "too few snapshots in %s: a trend needs the newest run at %d or more moments "
            "while it ran, and there %s %zu; `nmt run --every 1m` or `nmt watch` takes them",
            folder, GROWTH_MIN_INSTANTS, count == 1 ? "is" : "are", count);
    }
    trend->clock = growth_clock_start(replay->timeline.instants_ns + first, count);
    replay->snapshot_count = 0;
    memset(trend->courses, 0, trend->course_capacity * sizeof *trend->courses);
    return true;
}

static bool read_series(struct trend *trend, struct replay *replay, const char *folder,
                        struct error *error)
{
    if (!replay_open(replay, folder, trend->latest->processes[0].run, error) ||
        !start_at(trend, replay, 0, folder, error))
        return false;
    for (size_t instant = 0; instant < replay->timeline.instant_count; instant++) {
        bool is_whole;

        if (!replay_seek(replay, instant, &is_whole, error))
            return false;
        trend->courses = memory_grow_zeroed(trend->courses, &trend->course_capacity,
                                            replay->series_count, sizeof *trend->courses);
        /* Retention deletes the oldest files, so what follows the gap is whole. */
        if (!is_whole || instant < replay->timeline.first_instant) {
            if (!start_at(trend, replay, instant + 1, folder, error))
                return false;
            continue;
        }
        for (size_t i = 0; i < replay->series_count; i++)
            growth_record(&trend->courses[i].series, &trend->clock, replay->sums[i]);
        growth_clock_tick(&trend->clock);
    }
    trend->snapshot_count = replay->snapshot_count;
    return true;
}

/* Series keep no block counts, so all blocks are taken to be small. */
static void judge(struct trend *trend, struct trend_course *course, struct measures *measures)
{
    uint64_t rate = trend->table->sampling.rate, latest = course->series.latest;
    struct growth *growth = &course->growth;

    measures->now = (struct profile_figures){.live.bytes = latest,
                                             .live_variance = (double)latest * (double)rate};
    *growth = growth_judge(&course->series, &trend->clock);
    /* A sampled figure wanders as the blocks behind it are replaced, and may do so one way for
     * long. */
    if (growth->bytes_per_hour > 0 &&
        growth->swing_bytes < estimate_error(2 * measures->now.live_variance, rate))
        *growth = (struct growth){GROWTH_FLUCTUATING, 0, growth->swing_bytes};
    measures_set(measures, COLUMN_BYTES_PER_HOUR,
                 (uint64_t)fmin(round(growth->bytes_per_hour), (double)INT64_MAX));
}

static int compare_rows(const struct row *a, const struct row *b, const void *trend)
{
    return growth_compare(&trend_course_of(trend, a)->growth, &trend_course_of(trend, b)->growth);
}

static void rank(struct trend *trend)
{
    struct table *table = trend->table;
    struct table_list *list = &table->lists[TABLE_HEAP];
    size_t changed = 0;

    judge(trend, &trend->courses[0], &table->total);
    for (size_t i = 0; i < table->row_count; i++) {
        judge(trend, &trend->courses[i + 1], &table->rows[i].measures);
        changed += trend->courses[i + 1].growth.pattern != GROWTH_FLAT;
    }
    list->columns = COLUMNS_TREND | (table->sampling.rate != 0 ? COLUMNS_SAMPLED_TREND : 0);
    list->listing.compare = compare_rows;
    list->listing.context = trend;
    if (list->listing.live_only)
        list->listing.max_rows = MIN(list->listing.max_rows, changed);
    list->listing.live_only = false;
    table_list(table);
    notes_add_unnamed(&trend->heading->notes, table->sites.stacks, NULL);
}

bool trend_read(struct trend *trend, const char *folder, const struct query *query,
                struct error *error)
{
    struct stat status;

    *trend = (struct trend){0};
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(error, "%s is not a folder; a trend needs a folder of snapshots", folder);
    trend->latest = folder_load(folder, error);
    if (trend->latest == NULL || !analysis_check(trend->latest, query, false, error))
        return false;
    trend->table = table_create(
        trend->latest,
        &(struct query){.focus = query->focus, .listing = query->listing, .is_series = true});
    trend->courses = memory_grow_zeroed(NULL, &trend->course_capacity, 1, sizeof *trend->courses);

    struct replay replay = {count_profile, .context = trend->table};

    progress_begin();
    bool is_read = read_series(trend, &replay, folder, error);
    progress_end();

    replay_close(&replay);
    if (is_read) {
        trend->heading = analysis_begin(trend->latest, &(struct query){.focus = query->focus});
        analysis_finish(trend->heading);
        rank(trend);
    }
    return is_read;
}

void trend_free(struct trend *trend)
{
    analysis_free(trend->heading);
    table_free(trend->table);
    profile_free(trend->latest);
    free(trend->courses);
}
