/* The sites of an output folder's newest run, ranked by sustained growth. */
#ifndef NMT_ANALYSIS_TREND_H
#define NMT_ANALYSIS_TREND_H

#include "analysis/analysis.h"
#include "analysis/growth.h"
#include "analysis/replay.h"
#include "targets/summing.h"

/* The series that come before those of the rows. */
enum trend_sum {
    TREND_HEAP,
    TREND_MAPPED, /* the committed bytes of mappings and thread stacks */
    TREND_RSS,
    TREND_WITHOUT_RSS, /* how many processes have none */
    TREND_SUM_COUNT
};

/* What became of one site, or of a sum. */
struct trend_course {
    struct growth_series series;
    struct growth growth;
};

struct trend {
    struct profile *latest;   /* the run as `nmt detail` reads it */
    struct analysis *heading; /* of that, with no site listed; it has all the notes */
    struct table *table;      /* a series, with each site's latest bytes and its rate */
    struct growth_clock clock;
    size_t snapshot_count;
    struct trend_course *courses; /* by enum trend_sum, and then by row */
    size_t course_capacity;
    struct replay_holder *holders; /* likewise, at the last moment */
    bool knows_rss;                /* of every process at every moment */
    const struct row **ranking;    /* the listed rows of all lists together */
    size_t ranked_count;
};

/* Fails if a file is damaged or there are too few. With the listing's `live_only`, sites that never
 * changed are not listed. What the focus points to must outlive the trend. Whatever the result,
 * trend_free must follow. */
bool trend_read(struct trend *trend, const char *folder, const struct summing_plan *plan,
                const struct query *query, struct error *error);
void trend_free(struct trend *trend);

/* That of the whole heap, for NULL. */
static inline size_t trend_series_of(const struct trend *trend, const struct row *row)
{
    return row != NULL ? (size_t)(row - trend->table->rows) + TREND_SUM_COUNT : TREND_HEAP;
}

static inline const struct trend_course *trend_course_of(const struct trend *trend,
                                                         const struct row *row)
{
    return &trend->courses[trend_series_of(trend, row)];
}

/* Whether RSS keeps growing, or has risen by much more than all sites did. */
bool trend_rss_rises(const struct trend *trend);

#endif
