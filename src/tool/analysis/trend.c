#include "analysis/trend.h"

#include "base/array.h"
#include "base/progress.h"
#include "targets/folder.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { LEAST_RSS_RISE = 1 << 20 };

static void count_profile(struct replay *replay, const struct profile *profile)
{
    struct table *table = replay->context;

    table_count(table, profile);
    replay_add(replay, TREND_HEAP, table->total.now.live.bytes);
    replay_add(replay, TREND_MAPPED,
               usage_sum(&table->usage).now.committed_bytes - table->total.now.live.bytes);
    replay_add(replay, TREND_RSS, profile_rss_bytes(profile));
    replay_add(replay, TREND_WITHOUT_RSS, profile_rss_bytes(profile) == 0);
    for (size_t i = 0; i < table->counted_count; i++) {
        const struct row *row = &table->rows[table->counted[i]];
        struct profile_figures now = table_measures(table, row).now;

        replay_add(replay, TREND_SUM_COUNT + table->counted[i],
                   usage_is_mapped(row->part) ? now.committed_bytes : now.live.bytes);
    }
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
    trend->knows_rss = true;
    replay->snapshot_count = 0;
    memset(trend->courses, 0, trend->course_capacity * sizeof *trend->courses);
    return true;
}

static bool read_series(struct trend *trend, struct replay *replay, const char *folder,
                        struct error *error)
{
    if (!replay_open(replay, folder, trend->latest, error) ||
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
        trend->knows_rss &= trend->courses[TREND_WITHOUT_RSS].series.latest == 0;
    }
    trend->holders = replay_holders(replay);
    trend->snapshot_count = replay->snapshot_count;
    return true;
}

/* Series keep no block counts, so all blocks are taken to be small. */
static void judge(struct trend *trend, struct trend_course *course, struct measures *measures,
                  uint64_t rate)
{
    uint64_t latest = course->series.latest;
    struct growth *growth = &course->growth;

    measures->now = (struct profile_figures){.live.bytes = latest,
                                             .committed_bytes = latest,
                                             .live_variance = (double)latest * (double)rate,
                                             .allocated_variance = (double)rate * (double)rate};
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

static int compare_ranked(const void *left, const void *right, void *trend)
{
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;
    const struct table *table = ((const struct trend *)trend)->table;
    int order = compare_rows(a, b, trend);

    return order != 0 ? order
                      : ARRAY_ORDER_BY({table_list_of(a), table_list_of(b)},
                                       {table_cell(table, b, COLUMN_LIVE_BYTES),
                                        table_cell(table, a, COLUMN_LIVE_BYTES)},
                                       {a->id, b->id});
}

static void rank_together(struct trend *trend, size_t most)
{
    const struct table *table = trend->table;

    trend->ranking = (const struct row **)memory_allocate(table->row_count, sizeof(struct row *));
    for (const struct table_list *list = table->lists; list < table->lists + TABLE_LIST_COUNT;
         list++) {
        for (size_t i = 0; i < list->listed_count; i++)
            trend->ranking[trend->ranked_count++] = list->rows[i];
    }
    qsort_r((void *)trend->ranking, trend->ranked_count, sizeof(struct row *), compare_ranked,
            trend);
    trend->ranked_count = MIN(trend->ranked_count, most);
}

static void rank(struct trend *trend)
{
    struct table *table = trend->table;
    size_t changed[TABLE_LIST_COUNT] = {0}, most = table->lists[TABLE_HEAP].listing.max_rows;
    struct measures unused;
    bool has_pool = false;

    judge(trend, &trend->courses[TREND_HEAP], &table->total, table->sampling.rate);
    judge(trend, &trend->courses[TREND_MAPPED], &unused, 0);
    judge(trend, &trend->courses[TREND_RSS], &unused, 0);
    for (struct row *row = table->rows; row < table->rows + table->row_count; row++) {
        struct trend_course *course = &trend->courses[trend_series_of(trend, row)];
        struct measures measures = table_measures(table, row);

        judge(trend, course, &measures, table_rate_of(table, row));
        has_pool |= row->part == USAGE_ARENA_BLOCKS && table_rate_of(table, row) != 0;
        table_set_measures(table, row, &measures);
        changed[table_list_of(row)] += course->growth.pattern != GROWTH_FLAT;
    }
    for (enum table_list_id id = 0; id < TABLE_LIST_COUNT; id++) {
        struct table_list *list = &table->lists[id];

        list->columns = id == TABLE_MAPPINGS ? COLUMNS_MAPPED_TREND : COLUMNS_TREND;
        if (id == TABLE_HEAP && table->sampling.rate != 0)
            list->columns |= COLUMNS_SAMPLED_TREND;
        if (id == TABLE_ARENA_BLOCKS && has_pool)
            list->columns |= COLUMNS_POOL_LIVE;
        list->listing.compare = compare_rows;
        list->listing.context = trend;
        if (list->listing.live_only)
            list->listing.max_rows = MIN(list->listing.max_rows, changed[id]);
        list->listing.live_only = false;
    }
    table_list(table);
    rank_together(trend, most);
    notes_add_unnamed(&trend->heading->notes, table->sites.stacks, NULL);
}

static double rise_of(const struct trend_course *course)
{
    return fmax((double)course->series.latest - (double)course->series.samples[0], 0);
}

bool trend_rss_rises(const struct trend *trend)
{
    const struct trend_course *rss = &trend->courses[TREND_RSS];

    return trend->knows_rss &&
           (rss->growth.bytes_per_hour > 0 ||
            (rss->growth.pattern == GROWTH_FILLED &&
             rise_of(rss) > LEAST_RSS_RISE + 2 * rise_of(&trend->courses[TREND_HEAP])));
}

bool trend_read(struct trend *trend, const char *folder, const struct summing_plan *plan,
                const struct query *query, struct error *error)
{
    struct stat status;

    *trend = (struct trend){0};
    if (stat(folder, &status) == 0 && !S_ISDIR(status.st_mode))
        return fail(error, "%s is not a folder; a trend needs a folder of snapshots", folder);
    trend->latest = folder_select(folder, plan, error);
    if (trend->latest == NULL || !analysis_check(trend->latest, query, false, error))
        return false;
    trend->table = table_create(trend->latest, &(struct query){.focus = query->focus,
                                                               .listing = query->listing,
                                                               .is_series = true,
                                                               .has_all_kinds = true});
    trend->courses =
        memory_grow_zeroed(NULL, &trend->course_capacity, TREND_SUM_COUNT, sizeof *trend->courses);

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
    free(trend->holders);
    free((void *)trend->ranking);
}
