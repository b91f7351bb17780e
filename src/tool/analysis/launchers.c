#include "analysis/launchers.h"

#include "base/complain.h"
#include "format/runtime.h"
#include "profile/amount.h"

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

/* Of the stacks that no suppression hides. One frame in a module that it loaded makes this false.
 */
static bool lost_all(const struct table *table)
{
    const struct stacks *stacks = table->sites.stacks;
    const struct profile *profile = table->profile;
    bool has_loss = false;

    for (size_t i = 0; i < profile->site_count && stacks->profile == profile; i++) {
        struct profile_figures figures = profile_figures_of(profile, i);

        if (amount_all_lost(&figures).blocks == 0 ||
            !focus_accepts(stacks->judge, &profile->sites[i]))
            continue;
        if (!is_launchers_own(profile, &profile->sites[i]))
            return false;
        has_loss = true;
    }
    return has_loss;
}

static bool has_several_programs(const struct profile *sum)
{
    for (size_t i = 1; i < sum->process_count; i++) {
        const char *one = sum->processes[i - 1].executable, *next = sum->processes[i].executable;

        if (one != NULL && next != NULL && strcmp(one, next) != 0)
            return true;
    }
    return false;
}

enum leaks_verdict launchers_judge(const struct analysis *analysis)
{
    if (analysis->leaks->verdict != LEAKS_FOUND)
        return analysis->leaks->verdict;
    if (lost_all(analysis->table)) {
        complain("the system's shell or perl lost these itself, so they fail no gate unless "
                 "--only names it");
        return analysis->leaks->is_unsure ? LEAKS_UNSURE : LEAKS_NONE;
    }
    if (has_several_programs(analysis->table->profile))
        complain("if a shell or a build tool lost these, name your own programs with --only");
    return LEAKS_FOUND;
}
