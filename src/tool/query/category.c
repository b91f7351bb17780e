#include "query/category.h"

#include <string.h>

bool category_is_libc(const char *name)
{
    return strncmp(name, "libc.so", strlen("libc.so")) == 0 ||
           strncmp(name, "ld-linux-", strlen("ld-linux-")) == 0;
}

/* Modules that allocate on behalf of their callers. */
static bool is_runtime(const char *name)
{
    static const char *const prefixes[] = {"libstdc++.so", "libc++.so", "libc++abi.so",
                                           "libgcc_s.so"};

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return category_is_libc(name);
}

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

    if (site->kind == LEDGER_KIND_STACK)
        return "Thread";
    if (site->tag != 0)
        return profile_tag_of(profile, site->tag)->name;
    for (size_t i = 0; i < site->location_count; i++) {
        uint32_t module = profile->locations[site->locations[i]].module;

        if (module == PROFILE_NONE || module == passed)
            continue;
        passed = module;

        const char *name = basename(profile->modules[module].path);

        if (!is_runtime(name))
            return name;
        if (innermost == NULL)
            innermost = name;
    }
    if (innermost != NULL)
        return innermost;
    return site->location_count > 0 ? "[generated code]" : "[no stack]";
}
