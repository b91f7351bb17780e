/* A view is a profile as a report shows it: sites with a category and their visible frames, merged
 * where those are equal, and sorted. It decides what is shown; printers decide only how.
 *
 * The order depends on figures, paths and offsets alone, not on the order in which a ledger or a
 * folder happened to hold them. */
#ifndef NMT_REPORT_VIEW_H
#define NMT_REPORT_VIEW_H

#include "report/frame_cache.h"

struct view_options {
    bool at_peak; /* every `live` figure is that of the process's peak */

    /* Which sites are listed. They are always the first ones in order. */
    size_t max_sites;
    bool live_only;
    uint64_t small_bytes;   /* a site that holds less is left out... */
    size_t small_from_rank; /* ...unless fewer than this many come before it */

    size_t max_frames; /* listed for each site */
    frame_formatter *format_frame;
    bool uncached;
};

struct view_site {
    uint64_t id; /* a hash of the stack, the same in every run of the same files */
    const char *category;
    struct profile_figures figures;

    /* The key. A location may be FRAME_CACHE_GENERATED. */
    const uint32_t *locations;
    uint32_t location_count;
    uint32_t tag;
    enum ledger_kind kind;
    enum ledger_end end;

    /* Of a listed site: the first of its locations, resolved. */
    const struct cached_frame **frames;
    size_t frame_count;
};

struct view_category {
    const char *name;
    struct profile_figures figures;
};

struct view {
    const struct profile *profile;
    bool at_peak;
    struct profile_figures total;

    struct view_category *categories; /* largest first */
    size_t category_count;
    struct view_site *sites; /* largest first */
    size_t site_count;
    size_t listed_count;

    /* For each module, why a listed frame in it has no function name; NULL if all have one. */
    const char **problems;

    struct naming *naming;
    struct frame_cache *cache;
    struct arena arena;
};

/* The profile must outlive the view, unchanged. */
struct view *view_create(const struct profile *profile, const struct view_options *options);
void view_free(struct view *view);

#endif
