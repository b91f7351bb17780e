#include "query/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "profile/module_hash.h"

void catalog_free(struct catalog *catalog)
{
    intern_free(&catalog->builds);
    lookup_free(&catalog->numbers);
    free(catalog->stacks);
    profile_free(catalog->profile);
}

static uint32_t add_module(struct catalog *catalog, const struct profile_module *module)
{
    uint64_t build = hash_module(module, basename(module->path));
    uint32_t index = intern_add(&catalog->builds, &build, sizeof build);

    if (index == catalog->profile->module_count)
        profile_add_module(catalog->profile, module);
    return index;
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

void catalog_add(struct catalog *catalog, const struct profile *source, size_t count,
                 uint32_t *stacks)
{
    uint32_t *known = memory_allocate(source->location_count, sizeof *known); /* index + 1 */
    uint32_t locations[PROFILE_MAX_STACK];

    for (size_t i = 0; i < count; i++) {
        struct profile_site site = *profile_any_site(source, i);

        if (site.location_count > catalog->depth) {
            site.location_count = catalog->depth;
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
        stacks[i] = profile_number_site(&catalog->numbers, catalog->stacks, &site,
                                        &catalog->profile->arena);
        if (stacks[i] == catalog->count)
            ARRAY_APPEND(catalog->stacks, catalog->count, catalog->capacity, site);
    }
    free(known);
}
