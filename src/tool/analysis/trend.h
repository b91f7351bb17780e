/* The sites of an output folder's newest run, ranked by sustained growth. */
#ifndef NMT_ANALYSIS_TREND_H
#define NMT_ANALYSIS_TREND_H

#include "analysis/analysis.h"
#include "analysis/growth.h"

/* What became of one site, or of the total. */
struct trend_course {
    struct growth_series series;
    struct growth growth;
};

struct trend {
    struct profile *latest;   /* the run as `nmt detail` reads it */
    struct analysis *heading; /* of that, with no site listed; it has all the notes */
    struct table *table;      /* a series, with each site's latest live bytes and its rate */
    struct growth_clock clock;
    size_t snapshot_count;
    struct trend_course *courses; /* the total's, and then by row */
    size_t course_capacity;
};

/* Fails if a file is damaged or there are too few. With the listing's `live_only`, sites that never
 * changed are not listed. What the focus points to must outlive the trend. Whatever the result,
 * trend_free must follow. */
bool trend_read(struct trend *trend, const char *folder, const struct query *query,
                struct error *error);
void trend_free(struct trend *trend);

/* That of the total, for NULL. */
static inline const struct trend_course *trend_course_of(const struct trend *trend,
                                                         const struct row *row)
{
    return &trend->courses[row != NULL ? row - trend->table->rows + 1 : 0];
}

#endif
