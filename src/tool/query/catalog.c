#include "query/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "profile/module_hash.h"

struct catalog_module {
    UT_hash_handle hh;
    uint64_t build;
    uint32_t index;
};

void catalog_open(struct catalog *catalog)
{
    *catalog = (struct catalog){.profile = profile_create()};
    catalog->profile->has_one_list = true;
    catalog->symbolizer = symbolize_open(catalog->profile);
}

void catalog_close(struct catalog *catalog)
{
    HASH_CLEAR(hh, catalog->modules);
    symbolize_close(catalog->symbolizer);
    profile_free(catalog->profile);
}

static uint32_t add_module(struct catalog *catalog, const struct profile_module *module)
{
    uint64_t build = hash_module(module, basename(module->path));
    struct catalog_module *entry;

    HASH_FIND(hh, catalog->modules, &build, sizeof build, entry);
    if (entry == NULL) {
        entry = arena_allocate(&catalog->profile->arena, sizeof *entry);
        entry->build = build;
        entry->index = profile_add_module(catalog->profile, module);
        HASH_ADD(hh, catalog->modules, build, sizeof build, entry);
    }
    return entry->index;
}

static uint32_t add_location(struct catalog *catalog, const struct profile *source, uint32_t index)
{
    struct profile *profile = catalog->profile;
    struct profile_location location = source->locations[index];
    struct profile_frame calls[PROFILE_MAX_FRAMES];

    if (location.module != PROFILE_NONE)
        location.module = add_module(catalog, &source->modules[location.module]);

    /* Adding it again could bring better names, under which its stacks would have other keys. */
    index = profile_find_location(profile, &location);
    if (index != PROFILE_NONE)
        return index;
    index = profile_add_location(profile, &location);
    if (profile->locations[index].frame_count > 0)
        return index;
    profile_name_location(profile, index, calls,
                          symbolize_resolve(catalog->symbolizer, index, calls));
    if (location.module != PROFILE_NONE) {
        profile->modules[location.module].problem =
            profile_string(profile, symbolize_problem(catalog->symbolizer, location.module));
    }
    return index;
}

uint32_t *catalog_add(struct catalog *catalog, const struct profile *source, size_t other_count,
                      uint32_t depth)
{
    uint32_t *stacks = memory_allocate(source->site_count + other_count, sizeof *stacks);
    uint32_t *known = memory_allocate(source->location_count, sizeof *known); /* index + 1 */
    uint32_t locations[LEDGER_MAX_DEPTH];

    for (size_t i = 0; i < source->site_count + other_count; i++) {
        struct profile_site site = *profile_any_site(source, i);

        if (site.location_count > depth) {
            site.location_count = depth;
            site.end = LEDGER_END_DEPTH;
        }
        for (size_t j = 0; j < site.location_count; j++) {
            uint32_t location = site.locations[j];

            if (known[location] == 0)
                known[location] = add_location(catalog, source, location) + 1;
            locations[j] = known[location] - 1;
        }
        if (site.tag != 0)
            site.tag = profile_add_tag(catalog->profile, profile_tag_of(source, site.tag));
        site.locations = locations;
        site.figures = (struct profile_figures){0};
        stacks[i] = profile_add_site(catalog->profile, &site);
    }
    free(known);
    return stacks;
}
