#include "analysis/launchers.h"

#include "format/runtime.h"

static bool is_launcher(const char *path)
{
    static const char *const paths[] = {"/bin/bash", "/bin/dash", "/bin/perl"};

    if (runtime_starts_with(path, "/usr/"))
        path += strlen("/usr");
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        if (strcmp(path, paths[i]) == 0)
            return true;
    }
    return false;
}

static bool is_launchers_own(const struct profile *profile, const struct profile_site *site)
{
    bool has_launcher = false;

    for (size_t i = 0; i < site->location_count; i++) {
        uint32_t module = profile->locations[site->locations[i]].module;
        const char *path = module != PROFILE_NONE ? profile->modules[module].path : "";

        if (is_launcher(path))
            has_launcher = true;
        else if (!runtime_is_libc(basename(path)))
            return false;
    }
    return has_launcher;
}

bool launchers_lost_all(const struct table *table)
{
    const struct stacks *stacks = table->sites.stacks;
    const struct profile *profile = table->profile;
    bool has_loss = false;

    for (size_t i = 0; i < profile->site_count && stacks->profile == profile; i++) {
        struct profile_figures figures = profile_figures_of(profile, i);

        if (figures.lost.blocks + figures.indirect.blocks == 0 ||
            !focus_accepts(stacks->judge, &profile->sites[i]))
            continue;
        if (!is_launchers_own(profile, &profile->sites[i]))
            return false;
        has_loss = true;
    }
    return has_loss;
}
