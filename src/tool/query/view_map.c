#include "query/view_map.h"

#include <stdlib.h>

#include "base/memory.h"

struct entry {
    uint64_t id; /* first, for compare_ids */
    const struct view_site *site;
};

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

void view_map_build(struct view *view, bool with_uncounted)
{
    const struct profile *profile = view->profile;
    size_t count = view->mappings.listed_count;
    struct entry *listed = memory_allocate(count, sizeof *listed);

    for (size_t i = 0; i < count; i++)
        listed[i] = (struct entry){view->mappings.sites[i].id, &view->mappings.sites[i]};
    qsort(listed, count, sizeof *listed, compare_ids);
    view->regions = arena_allocate(&view->arena, profile->region_count * sizeof *view->regions);
    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];

        if (region->site == PROFILE_NONE) {
            if (with_uncounted)
                view->regions[view->region_count++] = (struct view_region){region, NULL};
            continue;
        }

        const struct entry *entry = bsearch(&view->other_site_ids[region->site], listed, count,
                                            sizeof *listed, compare_ids);

        if (entry != NULL)
            view->regions[view->region_count++] = (struct view_region){region, entry->site};
    }
    free(listed);
}
