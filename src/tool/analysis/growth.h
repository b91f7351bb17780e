/* Tells sustained growth from a cache that filled and from memory that comes and goes
 * (docs/architecture.md has the method).
 *
 * A series of any length is kept in constant space: its instants are divided among a few spans, and
 * each span remembers its lowest figure. */
#ifndef NMT_ANALYSIS_GROWTH_H
#define NMT_ANALYSIS_GROWTH_H

#include <stddef.h>
#include <stdint.h>

enum { GROWTH_MIN_INSTANTS = 4, GROWTH_MAX_SPANS = 25 };

/* In the order of their rank. */
enum growth_pattern {
    GROWTH_STEADY,
    GROWTH_RECENT,
    GROWTH_FILLED,
    GROWTH_FLUCTUATING,
    GROWTH_SHRINKING,
    GROWTH_FLAT,
    GROWTH_PATTERN_COUNT
};

extern const char *const growth_pattern_names[GROWTH_PATTERN_COUNT];

/* The instants, which all series share. */
struct growth_clock {
    size_t instant_count, span_count;
    size_t starts[GROWTH_MAX_SPANS + 1]; /* each span's first instant, and then the count */
    uint64_t start_ns[GROWTH_MAX_SPANS];
    uint64_t sample_ns[GROWTH_MAX_SPANS];
    size_t instant, span; /* where the clock stands */
};

/* Zeroed, it is empty. */
struct growth_series {
    uint64_t samples[GROWTH_MAX_SPANS]; /* at `sample_ns`: the first and last instants are there */
    uint64_t lows[GROWTH_MAX_SPANS];
    float moves[GROWTH_MAX_SPANS]; /* the sum of the changes, up or down, that led to a span */
    uint64_t latest;
};

struct growth {
    enum growth_pattern pattern;
    double bytes_per_hour; /* 0 unless steady or recent */
    uint64_t swing_bytes;  /* from the lowest figure to the highest sample */
};

/* There are at least GROWTH_MIN_INSTANTS, in strictly rising order. */
struct growth_clock growth_clock_start(const uint64_t *instants_ns, size_t count);

/* At each instant, record every series once and then tick. */
void growth_record(struct growth_series *series, const struct growth_clock *clock, uint64_t bytes);
void growth_clock_tick(struct growth_clock *clock);

/* Of a series that has every instant. */
struct growth growth_judge(const struct growth_series *series, const struct growth_clock *clock);

/* Negative if `left` ranks first. */
int growth_compare(const struct growth *left, const struct growth *right);

#endif
