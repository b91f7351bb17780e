/* A view is a profile as a report shows it: sites with a category and their visible frames, merged
 * where those are equal, and sorted. It decides what is shown; printers decide only how. A diff is
 * a view in which every figure also has its value in a baseline.
 *
 * The order depends on figures, paths and offsets alone, not on the order in which a ledger or a
 * folder happened to hold them. */
#ifndef NMT_QUERY_VIEW_H
#define NMT_QUERY_VIEW_H

#include "profile/usage.h"
#include "query/focus.h"
#include "query/frame_cache.h"

/* The measure by which the largest, or in a diff what grew most, comes first. */
enum view_order {
    VIEW_BY_LIVE,
    VIEW_BY_BLOCKS,
    VIEW_BY_ALLOCATED,
    VIEW_BY_LOST, /* makes it a view of leaks, whose `live_only` means that something is lost */
};

struct view_options {
    const struct profile *base; /* NULL unless it is a diff */
    bool at_peak; /* every `live` figure is that of the process's peak; the heap alone */
    bool by_name; /* sites are those of identity.h, as they always are in a diff */
    struct focus focus;
    enum view_order order;

    /* Which sites of each list are listed. */
    size_t max_sites;
    bool live_only;         /* none that holds nothing or, in a diff, did not change */
    uint64_t small_bytes;   /* a site that holds, or changed by, less is left out... */
    size_t small_from_rank; /* ...unless fewer than this many are listed before it */

    bool with_map;
    size_t max_frames; /* listed for each site */
    frame_formatter *format_frame;
    bool uncached;
};

struct view_site {
    uint64_t id; /* the same in every run of the same files; if matched by name, in every build */
    const char *category;
    struct profile_figures figures, before;

    /* The visible stack, in `view.stacks`. A location may be FRAME_CACHE_GENERATED. */
    const uint32_t *locations;
    uint32_t location_count;
    uint32_t first_call; /* of the first location; those before it are hidden */
    enum usage_part part;
    enum ledger_kind kind;
    enum ledger_end end;
    /* In a diff by stack, how many recorded stacks the one above stands for; else 0. */
    uint32_t stack_count;

    /* Of a listed site: the first of its locations, resolved. */
    const struct cached_frame **frames;
    size_t frame_count;
};

struct view_category {
    const char *name;
    struct profile_figures figures, before; /* of the heap */
    struct usage usage, usage_before;
};

/* Sites outside the heap: the listed ones in order, then the others in order. */
struct view_list {
    struct view_site *sites;
    size_t count, listed_count;
};

struct view_region {
    const struct profile_region *region;
    const struct view_site *site; /* a listed one; NULL if the region is in no figure */
};

/* What one suppression hid, and would otherwise have been shown. */
struct view_suppressed {
    size_t stack_count;          /* of any kind, and in a diff of either side */
    struct profile_figures heap; /* in the target */
};

struct view {
    const struct profile *profile, *base;
    const struct profile *stacks;             /* has the sites' locations and modules */
    uint64_t sample_bytes, base_sample_bytes; /* each side's estimate_rate_of */
    bool at_peak;
    bool has_stacks; /* if not, a side is of NMT_LEVEL=summary, and the focus groups by library */
    struct focus focus;
    enum view_order order;
    struct profile_figures total, before; /* of `sites` */
    struct usage usage, usage_before;     /* of the sites of every kind */

    struct view_category *categories; /* in order */
    size_t category_count;
    struct view_site *sites; /* of the heap: the listed ones in order, then the others in order */
    size_t site_count;
    size_t listed_count;
    struct view_list mappings; /* and thread stacks */
    struct view_list arena_blocks;

    struct view_region *regions; /* in the profile's order; none in a diff */
    size_t region_count;
    uint64_t *other_site_ids; /* of the site that has each of the profile's; 0 if filtered out */

    struct view_suppressed *suppressed; /* for each of the focus's suppressions */

    /* For each module, why a listed frame in it has no function name; NULL if all have one. */
    const char **problems;

    struct identity *identity; /* NULL unless sites are matched by name */
    struct symbolizer *symbolizer;
    struct frame_cache *cache;
    struct arena arena;
};

/* The profiles and the focus's patterns must outlive the view, unchanged. */
struct view *view_create(const struct profile *profile, const struct view_options *options);
void view_free(struct view *view);

/* The site's first visible frame, listed or not; NULL if it has none. */
const struct cached_frame *view_first_frame(const struct view *view, const struct view_site *site);

#endif
