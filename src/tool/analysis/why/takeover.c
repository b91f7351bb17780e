#include "analysis/why/takeover.h"

#include "base/array.h"

#include <math.h>
#include <sys/param.h>

static size_t first_of(const struct record_process *process)
{
    return MIN(process->watched_from, process->moment_count - 1);
}

/* By time, since looks may be much closer at the start. */
static size_t halfway(const struct record_process *process, size_t from)
{
    size_t moment = from;

    while (moment + 1 < process->moment_count &&
           process->ns[moment + 1] - process->ns[from] <=
               record_last_ns(process) - process->ns[moment + 1])
        moment++;
    return moment;
}

/* 0 unless it keeps falling. */
static uint64_t fall_of(const struct record_process *process, const uint64_t *series)
{
    size_t top = first_of(process), middle = halfway(process, top);
    uint64_t latest = series[process->moment_count - 1];

    /* It may have been filled after the first moment. */
    for (size_t i = top; i <= middle; i++)
        top = series[i] >= series[top] ? i : top;

    uint64_t later = series[halfway(process, top)];

    return latest <= later && later < series[top] ? series[top] - latest : 0;
}

/* A level site that replaces its own blocks falls by chance, and frees much more than that. */
static bool is_drained(const struct record_track *track, uint64_t fallen_bytes)
{
    return findings_excess(track->marks[RECORD_LAST].freed.bytes,
                           track->marks[RECORD_WATCHED].freed.bytes) <= 2 * fallen_bytes;
}

static uint64_t rise_of(const struct record_process *process, const struct record_track *track)
{
    return findings_excess(track->latest, record_bytes_at(track, first_of(process)));
}

struct takeover takeover_find(const struct findings_process *process)
{
    const struct record_process *record = process->record;
    struct takeover takeover = {.process = record};

    for (const struct findings_share *share = process->shares;
         share < process->shares + process->share_count; share++) {
        uint64_t fallen = 0, risen = 0;

        for (const struct findings_site *site = share->sites; site < share->sites + share->count;
             site++) {
            const struct record_track *track = site->track;
            uint64_t bytes = track->series != NULL ? fall_of(record, track->series) : 0;

            if (bytes > 0)
                ARRAY_PUSH(&takeover, (struct takeover_fall){site, bytes});
            fallen += is_drained(track, bytes) ? bytes : 0;
            risen += bytes == 0 ? rise_of(record, track) : 0;
        }
        takeover.drained_bytes += risen < fallen / 8 ? fallen : 0;
    }
    return takeover;
}

uint64_t takeover_fallen_bytes(const struct takeover *takeover, uint32_t line)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < takeover->count; i++)
        bytes += takeover->items[i].site->line == line ? takeover->items[i].bytes : 0;
    return bytes;
}

static bool is_near(double value, double other)
{
    return fabs(value - other) < other / 16;
}

static double block_bytes_of(const struct record_track *track)
{
    const struct record_mark *last = &track->marks[RECORD_LAST];

    return ((double)last->live.bytes + (double)last->freed.bytes) /
           fmax((double)last->live.blocks + (double)last->freed.blocks, 1);
}

/* Its rise, if a site of another line lost as much in blocks of the same size. Else 0. */
static uint64_t taken_by(const struct takeover *takeover, const struct findings_site *site)
{
    const struct record_track *track = site->track;
    uint64_t rise = rise_of(takeover->process, track);

    for (size_t i = 0; i < takeover->count && rise > 0; i++) {
        const struct takeover_fall *fall = &takeover->items[i];

        if (fall->site->line != site->line && is_drained(fall->site->track, fall->bytes) &&
            is_near((double)rise, (double)fall->bytes) &&
            is_near(block_bytes_of(track), block_bytes_of(fall->site->track)))
            return rise;
    }
    return 0;
}

bool takeover_explains(const struct takeover *takeover, const struct findings_site *sites,
                       size_t count, const struct course *course)
{
    uint64_t taken = 0;

    for (size_t i = 0; i < count; i++)
        taken += taken_by(takeover, &sites[i]);
    return taken > course->risen_bytes / 2 ||
           is_near((double)course->risen_bytes, (double)takeover->drained_bytes);
}
