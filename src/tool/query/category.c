#include "query/category.h"

#include "format/runtime.h"

bool category_is_given(const struct profile_site *site)
{
    return site->kind == LEDGER_KIND_STACK || site->tag != 0;
}

bool category_is_arena(const struct profile *profile, const struct profile_site *site)
{
    return site->kind != LEDGER_KIND_STACK && site->tag != 0 &&
           profile_tag_of(profile, site->tag)->is_arena;
}

const char *category_of(const struct profile *profile, const struct profile_site *site)
{
    const char *innermost = NULL;
    uint32_t passed = PROFILE_NONE;
    bool has_native = false;

    if (site->kind == LEDGER_KIND_STACK)
        return "Thread";
    if (site->tag != 0)
        return profile_tag_of(profile, site->tag)->name;
    for (size_t i = 0; i < site->location_count; i++) {
        const struct profile_location *place = &profile->locations[site->locations[i]];
        uint32_t module = place->module;

        has_native |= place->language == LEDGER_NATIVE;
        if (place->language != LEDGER_NATIVE || module == PROFILE_NONE || module == passed)
            continue;
        passed = module;

        const char *name = basename(profile->modules[module].path);

        if (!runtime_is_any(name))
            return name;
        if (innermost == NULL)
            innermost = name;
    }
    if (innermost != NULL)
        return innermost;
    return has_native ? "[generated code]" : "[no stack]";
}
