/* Lines whose heap, mappings, thread stacks or arena blocks keep growing. */
#include "analysis/why/findings.h"

#include "profile/amount.h"

#include <math.h>
#include <sys/param.h>

static struct course course_of_sum(const struct record_process *process,
                                   const struct findings_site *sites, size_t count)
{
    uint64_t series[RECORD_MAX_MOMENTS] = {0};
    struct record_mark marks[RECORD_WHEN_COUNT] = {0};
    bool has_changed = false;

    for (const struct findings_site *site = sites; site < sites + count; site++) {
        if (site->track->series == NULL)
            continue;
        has_changed = true;
        for (size_t i = 0; i < process->moment_count; i++)
            series[i] += site->track->series[i];
        for (size_t i = 0; i < RECORD_WHEN_COUNT; i++) {
            amount_add(&marks[i].live, site->track->marks[i].live);
            amount_add(&marks[i].freed, site->track->marks[i].freed);
            marks[i].at_peak_bytes += site->track->marks[i].at_peak_bytes;
        }
    }
    if (!has_changed)
        return (struct course){0};
    return course_of(process, series, marks,
                     sites->track->kind == LEDGER_KIND_HEAP ? process->sample_bytes : 0);
}

/* What went from the share's sites that keep falling. */
static uint64_t fallen_bytes_of(const struct record_process *process,
                                const struct findings_share *share)
{
    size_t from = MIN(process->watched_from, process->moment_count - 1);
    size_t last = process->moment_count - 1;
    uint64_t bytes = 0;

    for (size_t i = 0; i < share->count; i++) {
        const uint64_t *series = share->sites[i].track->series;
        size_t top = from;

        /* It may have been filled after the first moment. */
        for (size_t j = from; series != NULL && j < (from + last) / 2; j++)
            top = series[j] > series[top] ? j : top;
        if (series != NULL && series[last] <= series[(top + last) / 2] &&
            series[(top + last) / 2] < series[top])
            bytes += series[top] - series[last];
    }
    return bytes;
}

/* The same, less what went to the line's other sites. */
static uint64_t drained_bytes_of(const struct record_process *process,
                                 const struct findings_share *share)
{
    size_t from = MIN(process->watched_from, process->moment_count - 1);
    uint64_t risen = 0;

    for (size_t i = 0; i < share->count; i++)
        risen += findings_excess(
            share->sites[i].track->latest,
            record_bytes_at(share->sites[i].track, (from + process->moment_count) / 2));
    return findings_excess(fallen_bytes_of(process, share), 2 * risen);
}

/* As when a cache that one line filled has its entries replaced by another, and the sum is level.
 */
static bool only_replaces(const struct course *course, uint64_t drained_bytes)
{
    return fabs((double)course->risen_bytes - (double)drained_bytes) < (double)drained_bytes / 16;
}

static uint64_t rise_of(const struct record_process *process, const struct record_track *track,
                        size_t from)
{
    uint64_t highest = track->latest;

    /* The last moments may show the clean-up. */
    for (size_t i = from; process->has_ended && i < process->moment_count; i++)
        highest = MAX(highest, record_bytes_at(track, i));
    return findings_excess(highest, record_bytes_at(track, from));
}

/* Divides the course among the sites, by how much each rose. */
static void charge(struct findings *findings, struct findings_process *process,
                   const struct findings_site *sites, size_t count, const struct course *course)
{
    const struct record_process *record = process->record;
    struct profile_amount last = {0};
    double all = 0;

    for (size_t i = 0; i < count; i++) {
        all += (double)rise_of(record, sites[i].track, course->from);
        amount_add(&last, sites[i].track->marks[RECORD_LAST].live);
    }
    for (size_t i = 0; i < count; i++) {
        const struct record_track *track = sites[i].track;
        double share = (double)rise_of(record, track, course->from) / fmax(all, 1);

        if (share == 0)
            continue;

        struct why_finding *finding =
            findings_charge(findings, WHY_GROWS, record, sites[i].row,
                            (uint64_t)llround(share * (double)course->risen_bytes));

        finding->is_recent =
            course->pattern == COURSE_RECENT && (finding->is_recent || finding->member_count == 1);
        finding->bytes_per_hour += share * course->bytes_per_hour;
        finding->held_bytes += track->held.bytes;
        finding->blocks += track->held.blocks;
        finding->knows_resident =
            record->measurement_count > 1 && record->measurements[0].ns <= record->ns[course->from];
        finding->resident_bytes += findings_excess(track->resident[1], track->resident[0]);
    }
    if (sites->track->kind == LEDGER_KIND_HEAP)
        process->bytes_per_hour += course->bytes_per_hour *
                                   findings_footprint(last.bytes, last.blocks) /
                                   fmax((double)last.bytes, 1);
    else if (sites->track->kind != LEDGER_KIND_ARENA_BLOCK)
        process->bytes_per_hour += course->bytes_per_hour;
}

/* The sum is smoother than its stacks, and takes in what a container moves between them. But one
 * line may serve both a leak and a cache, and then only the leak's stacks count. */
static void find_in_share(struct findings *findings, struct findings_process *process,
                          struct findings_share *share, uint64_t drained_bytes)
{
    const struct course *whole = &share->course;
    bool takes_sum = course_grows(whole) && !only_replaces(whole, drained_bytes);
    uint64_t moved_bytes = fallen_bytes_of(process->record, share);
    double rate = 0;

    for (size_t i = 0; i < share->count && takes_sum && !whole->is_even; i++)
        rate += course_of_sum(process->record, &share->sites[i], 1).bytes_per_hour;
    if (takes_sum && rate < whole->bytes_per_hour / 2) {
        charge(findings, process, share->sites, share->count, whole);
        share->is_told = true;
        return;
    }
    for (size_t i = 0; i < share->count; i++) {
        struct course own = course_of_sum(process->record, &share->sites[i], 1);

        if (course_grows(&own) && !only_replaces(&own, drained_bytes) &&
            own.risen_bytes > 2 * moved_bytes) {
            charge(findings, process, &share->sites[i], 1, &own);
            share->is_told = takes_sum;
        }
    }
}

void growing_find(struct findings *findings, struct findings_process *process)
{
    uint64_t drained_bytes = 0, recurring_bytes = 0;

    for (size_t i = 0; i < process->share_count; i++)
        drained_bytes += drained_bytes_of(process->record, &process->shares[i]);
    for (size_t i = 0; i < process->share_count; i++) {
        struct findings_share *share = &process->shares[i];

        share->course = course_of_sum(process->record, share->sites, share->count);
        find_in_share(findings, process, share, drained_bytes);
        recurring_bytes += share->course.recurs ? share->course.risen_bytes : 0;
    }
    if (course_grows(&process->rss) && recurring_bytes > process->rss.risen_bytes / 2) {
        process->rss.pattern = COURSE_ROSE;
        process->rss.bytes_per_hour = 0;
    }
}
