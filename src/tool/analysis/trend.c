#include "analysis/trend.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/progress.h"
#include "profile/estimate.h"
#include "targets/folder.h"
#include "targets/timeline.h"

/* A series is known by its site's number plus one. */
enum { TOTAL = 0 };

struct share {
    size_t series;
    uint64_t bytes;
};

/* What one process adds to the sums. */
struct shares {
    struct share *items;
    size_t count, capacity;
};

struct reader {
    struct trend *trend;
    struct timeline timeline;
    struct shares *processes;
    uint64_t *sums; /* by series */
    size_t count, sums_capacity, series_capacity;
    bool missed_a_file;
};

static void make_room(struct reader *reader, size_t count)
{
    struct trend *trend = reader->trend;

    reader->sums = memory_grow(reader->sums, &reader->sums_capacity, count, sizeof *reader->sums);
    trend->series =
        memory_grow(trend->series, &reader->series_capacity, count, sizeof *trend->series);
    for (; reader->count < count; reader->count++) {
        reader->sums[reader->count] = 0;
        trend->series[reader->count] = (struct growth_series){0};
    }
}

static void withdraw(struct reader *reader, struct shares *shares)
{
    for (size_t i = 0; i < shares->count; i++)
        reader->sums[shares->items[i].series] -= shares->items[i].bytes;
    free(shares->items);
    *shares = (struct shares){0};
}

static void add_share(struct reader *reader, struct shares *shares, struct share share)
{
    if (share.bytes == 0)
        return;
    shares->items = memory_grow(shares->items, &shares->capacity, shares->count + 1, sizeof share);
    shares->items[shares->count++] = share;
    reader->sums[share.series] += share.bytes;
}

static bool apply(struct reader *reader, const struct timeline_event *event, struct error *error)
{
    struct shares *shares = &reader->processes[event->process];
    struct profile *profile;

    withdraw(reader, shares);
    if (event->path == NULL)
        return true;
    if (!timeline_load(event->path, LOAD_ALL, &profile, error))
        return false;
    if (profile == NULL) {
        reader->missed_a_file = true;
        return true;
    }

    struct identity_tally tally = identity_count(reader->trend->identity, profile);
    bool fits = tally.total.live.bytes <= UINT64_MAX - reader->sums[TOTAL];

    make_room(reader, tally.site_count + 1);
    add_share(reader, shares, (struct share){TOTAL, tally.total.live.bytes});
    for (size_t i = 0; i < tally.site_count; i++)
        add_share(reader, shares, (struct share){i + 1, tally.sites[i].live.bytes});
    reader->trend->snapshot_count++;
    identity_tally_free(&tally);
    profile_free(profile);
    return fits || fail(error, "with %s the totals add up to more than 2^64; a file is damaged",
                        event->path);
}

/* Begins every series anew at the instant `first`. */
static bool start_at(struct reader *reader, size_t first, const char *folder, struct error *error)
{
    const struct timeline *timeline = &reader->timeline;
    struct trend *trend = reader->trend;
    size_t count = timeline->instant_count - first;

    if (count < GROWTH_MIN_INSTANTS) {
        return fail(
            error,
            "too few snapshots in %s: a trend needs the newest run at %d or more moments "
            "while it ran, and there %s %zu; `nmt run --every 1m` or `nmt watch` takes them",
            folder, GROWTH_MIN_INSTANTS, count == 1 ? "is" : "are", count);
    }
    trend->clock = growth_clock_start(timeline->instants_ns + first, count);
    trend->snapshot_count = 0;
    memset(trend->series, 0, reader->count * sizeof *trend->series);
    return true;
}

static bool read_series(struct reader *reader, const char *folder, struct error *error)
{
    const struct timeline *timeline = &reader->timeline;
    struct trend *trend = reader->trend;
    size_t next = 0;

    if (!start_at(reader, 0, folder, error))
        return false;
    for (size_t instant = 0; instant < timeline->instant_count; instant++) {
        reader->missed_a_file = false;
        for (; next < timeline->event_count && timeline->events[next].instant == instant; next++) {
            if (!apply(reader, &timeline->events[next], error))
                return false;
        }
        /* Retention deletes the oldest files, so what follows the gap is whole. */
        if (reader->missed_a_file || instant < timeline->first_instant) {
            if (!start_at(reader, instant + 1, folder, error))
                return false;
            continue;
        }
        for (size_t i = 0; i < reader->count; i++)
            growth_record(&trend->series[i], &trend->clock, reader->sums[i]);
        growth_clock_tick(&trend->clock);
    }
    return true;
}

static int compare_sites(const void *left, const void *right)
{
    const struct trend_site *a = left, *b = right;
    int order = growth_compare(&a->growth, &b->growth);

    if (order == 0 && a->series->latest != b->series->latest)
        return a->series->latest > b->series->latest ? -1 : 1;
    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

/* A sampled figure wanders as the blocks behind it are replaced, and may do so one way for long. */
static struct growth judge(const struct trend *trend, const struct growth_series *series)
{
    struct growth growth = growth_judge(series, &trend->clock);
    double variance = 2 * (double)series->latest * (double)trend->sample_bytes;

    if (growth.bytes_per_hour > 0 &&
        growth.swing_bytes < estimate_error(variance, trend->sample_bytes))
        return (struct growth){GROWTH_FLUCTUATING, 0, growth.swing_bytes};
    return growth;
}

static void rank(struct trend *trend)
{
    trend->total.series = &trend->series[TOTAL];
    trend->total.growth = judge(trend, trend->total.series);
    trend->site_count = identity_site_count(trend->identity);
    trend->sites = memory_allocate(trend->site_count, sizeof *trend->sites);
    for (size_t i = 0; i < trend->site_count; i++) {
        const struct growth_series *series = &trend->series[i + 1];

        trend->sites[i] = (struct trend_site){i, identity_site(trend->identity, i)->id, series,
                                              judge(trend, series)};
    }
    qsort(trend->sites, trend->site_count, sizeof *trend->sites, compare_sites);
}

bool trend_read(struct trend *trend, const char *folder, const struct focus *focus,
                struct error *error)
{
    struct reader reader = {.trend = trend};

    *trend = (struct trend){.latest = folder_load(folder, error)};
    if (trend->latest == NULL || !report_check_focus(trend->latest, focus, error))
        return false;
    trend->sample_bytes = estimate_rate_of(trend->latest);
    trend->identity = identity_open(focus, identity_depth_of(trend->latest));

    bool is_read = timeline_read(&reader.timeline, folder, trend->latest->processes[0].run,
                                 GROWTH_MIN_INSTANTS, error);

    reader.processes = memory_allocate(reader.timeline.process_count, sizeof *reader.processes);
    make_room(&reader, 1);
    progress_begin();
    is_read = is_read && read_series(&reader, folder, error);
    progress_end();
    if (is_read)
        rank(trend);
    for (size_t i = 0; i < reader.timeline.process_count; i++)
        free(reader.processes[i].items);
    free(reader.processes);
    free(reader.sums);
    timeline_free(&reader.timeline);
    return is_read;
}

void trend_free(struct trend *trend)
{
    if (trend->identity != NULL)
        identity_close(trend->identity);
    profile_free(trend->latest);
    free(trend->sites);
    free(trend->series);
}
