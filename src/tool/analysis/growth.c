#include "analysis/growth.h"

#include <assert.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum { PARTS = 3 };

static const double NS_PER_HOUR = 3.6e12;
/* A rise counts if it is this many times the usual move, and the deepest fall of the lows. */
static const double MOVE_MARGIN = 1.5, FALL_MARGIN = 2.5;
static const double ONE_WAY_SHARE = 0.7; /* of all moves, for a net change to describe them */
static const double EVEN_RATIO = 4;      /* rates within this factor are one kind of growth */
static const double SLOWING_RATIO = 2;

const char *const growth_pattern_names[GROWTH_PATTERN_COUNT] = {
    [GROWTH_STEADY] = "steady",       [GROWTH_RECENT] = "recent",
    [GROWTH_FILLED] = "filled",       [GROWTH_FLUCTUATING] = "fluctuating",
    [GROWTH_SHRINKING] = "shrinking", [GROWTH_FLAT] = "flat",
};

/* What was never given back: at each span, the lowest figure from there on. */
struct floor {
    double bytes[GROWTH_MAX_SPANS], hours[GROWTH_MAX_SPANS];
    size_t last;
    double noise; /* what a rise must exceed */
};

struct part {
    double bytes, hours, rate;
};

struct growth_clock growth_clock_start(const uint64_t *instants_ns, size_t count)
{
    size_t spans = count < GROWTH_MAX_SPANS ? count : GROWTH_MAX_SPANS;
    struct growth_clock clock = {.instant_count = count, .span_count = spans};

    assert(count >= GROWTH_MIN_INSTANTS);
    for (size_t i = 0; i < spans; i++) {
        clock.starts[i] = i * count / spans;
        clock.start_ns[i] = clock.sample_ns[i] = instants_ns[clock.starts[i]];
    }
    clock.starts[spans] = count;
    clock.sample_ns[spans - 1] = instants_ns[count - 1];
    return clock;
}

void growth_clock_tick(struct growth_clock *clock)
{
    if (++clock->instant == clock->starts[clock->span + 1])
        clock->span++;
}

void growth_record(struct growth_series *series, const struct growth_clock *clock, uint64_t bytes)
{
    size_t span = clock->span;
    bool is_first = clock->instant == clock->starts[span];

    if (is_first || bytes < series->lows[span])
        series->lows[span] = bytes;
    if (is_first || span == clock->span_count - 1)
        series->samples[span] = bytes;
    if (clock->instant > 0)
        series->moves[span] += (float)fabs((double)bytes - (double)series->latest);
    series->latest = bytes;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* Snapshots miss the bottom of a sawtooth by up to this much, and by an amount that can drift. */
static double usual_move(const struct growth_series *series, const struct growth_clock *clock)
{
    double moves[GROWTH_MAX_SPANS];
    size_t count = clock->span_count - 1;

    for (size_t i = 0; i < count; i++)
        moves[i] = series->moves[i + 1] / (double)(clock->starts[i + 2] - clock->starts[i + 1]);
    qsort(moves, count, sizeof *moves, compare_doubles);
    return moves[(count - 1) / 2];
}

static struct floor floor_of(const struct growth_series *series, const struct growth_clock *clock)
{
    struct floor floor = {.last = clock->span_count - 1,
                          .noise = MOVE_MARGIN * usual_move(series, clock)};
    double lowest = INFINITY;

    for (size_t i = clock->span_count; i-- > 0;) {
        double low = (double)series->lows[i];

        lowest = fmin(lowest, low);
        floor.bytes[i] = lowest;
        floor.hours[i] = (double)(clock->start_ns[i] - clock->start_ns[0]) / NS_PER_HOUR;
        floor.noise = fmax(floor.noise, FALL_MARGIN * (low - lowest));
    }
    return floor;
}

static bool stands_out(const struct floor *floor, double bytes)
{
    return bytes > floor->noise;
}

/* Divides the floor from span `first` on, which has at least PARTS spans after it. */
static void divide(const struct floor *floor, size_t first, struct part parts[PARTS])
{
    size_t length = floor->last - first;

    for (size_t i = 0; i < PARTS; i++) {
        size_t from = first + (i * length + 1) / PARTS, to = first + ((i + 1) * length + 1) / PARTS;

        parts[i].bytes = floor->bytes[to] - floor->bytes[from];
        parts[i].hours = floor->hours[to] - floor->hours[from];
        parts[i].rate = parts[i].bytes / parts[i].hours;
    }
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;

    return compare_doubles(&a->rate, &b->rate);
}

/* By least squares, through the lows from span `first` on. */
static double slope(const struct growth_series *series, const struct floor *floor, size_t first)
{
    double mean = 0, covariance = 0, variance = 0;

    for (size_t i = first; i <= floor->last; i++)
        mean += floor->hours[i] / (double)(floor->last - first + 1);
    for (size_t i = first; i <= floor->last; i++) {
        double hours = floor->hours[i] - mean;

        covariance += hours * ((double)series->lows[i] - floor->bytes[first]);
        variance += hours * hours;
    }
    return covariance / variance;
}

/* 0 unless the floor rose in every third. The fastest third proves nothing: a cache may have filled
 * in it, or a sawtooth be on its last way up. */
static double steady_rate(const struct growth_series *series, const struct floor *floor)
{
    struct part parts[PARTS];

    divide(floor, 0, parts);
    if (parts[0].rate > SLOWING_RATIO * parts[1].rate &&
        parts[1].rate > SLOWING_RATIO * parts[2].rate)
        return 0;
    qsort(parts, PARTS, sizeof *parts, compare_parts);

    double bytes = parts[0].bytes + parts[1].bytes;

    if (!stands_out(floor, bytes) || parts[0].rate * EVEN_RATIO < parts[1].rate)
        return 0;
    if (parts[2].rate <= EVEN_RATIO * parts[1].rate)
        return slope(series, floor, 0);

    /* Something filled. What rose beside it is a leak, unless it is that fill's start and tail. */
    double rate = bytes / (parts[0].hours + parts[1].hours);
    size_t early = (floor->last + PARTS) / (2 * PARTS);

    return (floor->bytes[early] - floor->bytes[0]) * EVEN_RATIO >= rate * floor->hours[early] ? rate
                                                                                              : 0;
}

/* 0 unless the floor rose all through the last third, and is not levelling off. */
static double recent_rate(const struct growth_series *series, const struct floor *floor)
{
    size_t length = floor->last / PARTS > PARTS ? floor->last / PARTS : PARTS;
    size_t first = floor->last - length;
    struct part parts[PARTS];

    divide(floor, first, parts);
    if (parts[0].rate > SLOWING_RATIO * parts[2].rate)
        return 0;
    qsort(parts, PARTS, sizeof *parts, compare_parts);
    if (!stands_out(floor, parts[0].bytes + parts[1].bytes) ||
        parts[0].rate * EVEN_RATIO < parts[2].rate)
        return 0;
    return slope(series, floor, first);
}

/* Of a series that does not keep growing. */
static enum growth_pattern other_pattern(const struct growth_series *series,
                                         const struct floor *floor)
{
    double change = (double)series->latest - (double)series->samples[0];
    double moved = 0;

    for (size_t i = 0; i <= floor->last; i++)
        moved += series->moves[i];
    if (moved == 0)
        return GROWTH_FLAT;
    if (stands_out(floor, floor->bytes[floor->last] - floor->bytes[0]) ||
        change > ONE_WAY_SHARE * moved)
        return GROWTH_FILLED;
    return -change > ONE_WAY_SHARE * moved ? GROWTH_SHRINKING : GROWTH_FLUCTUATING;
}

static uint64_t swing_of(const struct growth_series *series, size_t span_count)
{
    uint64_t lowest = UINT64_MAX, highest = 0;

    for (size_t i = 0; i < span_count; i++) {
        lowest = series->lows[i] < lowest ? series->lows[i] : lowest;
        highest = series->samples[i] > highest ? series->samples[i] : highest;
    }
    return highest - lowest;
}

struct growth growth_judge(const struct growth_series *series, const struct growth_clock *clock)
{
    struct floor floor = floor_of(series, clock);
    uint64_t swing = swing_of(series, clock->span_count);
    double rate = steady_rate(series, &floor);

    if (rate > 0)
        return (struct growth){GROWTH_STEADY, rate, swing};
    rate = recent_rate(series, &floor);
    if (rate > 0)
        return (struct growth){GROWTH_RECENT, rate, swing};
    return (struct growth){other_pattern(series, &floor), 0, swing};
}

int growth_compare(const struct growth *left, const struct growth *right)
{
    if (left->pattern != right->pattern)
        return left->pattern < right->pattern ? -1 : 1;
    if (left->bytes_per_hour != right->bytes_per_hour)
        return left->bytes_per_hour > right->bytes_per_hour ? -1 : 1;
    return (left->swing_bytes < right->swing_bytes) - (left->swing_bytes > right->swing_bytes);
}
