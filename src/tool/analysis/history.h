/* A run's memory by category over time, from a folder's snapshots. */
#ifndef NMT_ANALYSIS_HISTORY_H
#define NMT_ANALYSIS_HISTORY_H

#include "analysis/analysis.h"

/* Of a longer run only this many moments are read, evenly spread, the first and last among them. */
enum { HISTORY_MAX_MOMENTS = 240 };

struct history {
    size_t instant_count; /* in the folder */
    const char *problem;  /* with the snapshot at which it ends early; else NULL */
    const char **categories;
    size_t category_count, moment_count;
    struct history_moment {
        uint64_t ns;
        uint64_t rss_bytes;     /* 0 unless it is known of each process */
        const uint64_t *shares; /* by category: heap bytes, then committed bytes */
        size_t share_count;     /* of the categories met so far */
    } moments[HISTORY_MAX_MOMENTS];
};

/* Of the processes of the table's profile. A damaged snapshot fails nothing: the rest of
 * the report does not depend on it. */
void history_add(struct analysis *analysis, const char *folder);

#endif
