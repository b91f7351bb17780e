#include "report/category.h"

#include <string.h>

/* Modules that allocate on behalf of their callers. */
static bool is_runtime(const char *name)
{
    static const char *const prefixes[] = {
        "libc.so", "ld-linux-", "libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so",
    };

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

const char *category_of(const struct profile *profile, const struct profile_site *site)
{
    const char *innermost = NULL;

    for (size_t i = 0; i < site->location_count; i++) {
        uint32_t module = profile->locations[site->locations[i]].module;

        if (module == PROFILE_NONE)
            continue;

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
