/* Judges whether one series of a process keeps growing. growth.h, which it builds on, only ranks.
 * This must also be right about a short watch: a leak may come in bursts or by doubling, a cache
 * may stop filling just before the end, and a sawtooth may show no fall. */
#ifndef NMT_ANALYSIS_WHY_COURSE_H
#define NMT_ANALYSIS_WHY_COURSE_H

#include "analysis/why/record.h"

enum course_pattern {
    COURSE_LEVEL, /* or it fell, or it comes and goes */
    COURSE_ROSE,  /* and is not shown to go on */
    COURSE_RECENT,
    COURSE_STEADY,
};

struct course {
    enum course_pattern pattern;
    uint64_t risen_bytes;  /* and never given back; 0 if it is level */
    uint64_t fallen_bytes; /* from the first moment to the last */
    double bytes_per_hour; /* 0 unless it grows */
    size_t from;           /* the first moment that was judged */
    bool is_even;          /* the rate accounts for most of the rise */
    bool is_long;          /* it rose for half of the time, or since a baseline */
    bool recurs;           /* it rose, but as much was freed at once before */
};

static inline bool course_grows(const struct course *course)
{
    return course->pattern >= COURSE_RECENT;
}

/* `series` has a figure for each of the process's moments. `marks` are by enum record_when, or
 * NULL if the series is not of blocks or mappings. `sample_bytes` is 0 for exact figures. */
struct course course_of(const struct record_process *process, const uint64_t *series,
                        const struct record_mark *marks, uint64_t sample_bytes);

#endif
