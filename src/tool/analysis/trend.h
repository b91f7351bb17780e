/* The sites of an output folder's newest run, ranked by sustained growth (docs/hunting-a-leak.md).
 *
 * Snapshots are read one at a time, so memory follows the number of sites, not of snapshots. */
#ifndef NMT_ANALYSIS_TREND_H
#define NMT_ANALYSIS_TREND_H

#include "analysis/growth.h"
#include "output/report.h"
#include "query/identity.h"

struct trend_site {
    size_t site; /* of `identity` */
    uint64_t id;
    const struct growth_series *series;
    struct growth growth;
};

struct trend {
    struct profile *latest; /* the run as `nmt detail` reads it */
    struct identity *identity;
    struct growth_clock clock;
    size_t snapshot_count;
    uint64_t sample_bytes; /* as estimate_rate_of gives it */
    struct trend_site total;
    struct trend_site *sites; /* by rank */
    size_t site_count;
    struct growth_series *series; /* private */
};

/* Fails if a file is damaged or there are too few. The focus must outlive the trend. Whatever the
 * result, trend_free must follow. */
bool trend_read(struct trend *trend, const char *folder, const struct focus *focus,
                struct error *error);
void trend_free(struct trend *trend);

/* Heeds the options' format, scale and top. */
void trend_print(FILE *out, const struct trend *trend, const struct report_options *options);

#endif
