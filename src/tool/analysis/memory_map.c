#include "analysis/memory_map.h"

void memory_map_add(struct analysis *analysis)
{
    const struct table *table = analysis->table;
    const struct profile *profile = table->profile;
    bool is_whole = table->focus.filter.count == 0 && table->focus.suppressions.count == 0 &&
                    table->lists[TABLE_MAPPINGS].listing.max_rows == SIZE_MAX;
    struct memory_map *map = arena_allocate(
        &analysis->arena, sizeof *map + profile->region_count * sizeof *map->regions);

    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];
        bool has_site = region->site != PROFILE_NONE;
        const struct row *row =
            has_site ? table_row_of(table, profile->site_count + region->site) : NULL;

        if (has_site ? row != NULL && row->is_listed : is_whole)
            map->regions[map->count++] = (struct memory_map_region){region, row};
    }
    analysis->memory_map = map;
}
