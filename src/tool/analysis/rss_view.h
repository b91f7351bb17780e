/* What the printers of `nmt rss` show: its two lists of sites, merged, sorted and named as in any
 * report, and its notes. */
#ifndef NMT_ANALYSIS_RSS_VIEW_H
#define NMT_ANALYSIS_RSS_VIEW_H

#include "analysis/notes.h"
#include "output/report.h"
#include "profile/residency.h"

struct rss_view {
    const struct residency *residency;
    const struct report_options *options;
    size_t top; /* the most entries of each list */

    struct view *heading; /* of the process, with no sites listed */
    /* The figures of these sites are read with the functions below, and in no other way. */
    struct view *pins, *mappings;
    struct notes notes; /* beyond those of `heading` */
};

struct rss_view_mapping {
    struct residency_mapping resident;
    uint64_t reserved_bytes, committed_bytes, count;
};

struct residency_pin rss_view_pin(const struct view_site *site);
struct rss_view_mapping rss_view_mapping(const struct view_site *site);

/* The printers. */
void rss_text_write(FILE *out, const struct rss_view *view);
void rss_json_write(FILE *out, const struct rss_view *view);

#endif
