/* Whether a query can be answered. */
#include "analysis/analysis.h"

#include "targets/baselines.h"

static bool check_peak(const struct profile *profile, struct error *error)
{
    if (!profile->peak.known)
        return fail(error,
                    "--at-peak needs one process, and this is a sum of %zu, each with a peak of "
                    "its own; name a process id or one process's .nmt file, or add --only PROGRAM "
                    "for each executable's highest peak",
                    profile->process_count);
    if (!profile->peak.sites_at_peak_known)
        return fail(error, "what was live at the peak is not known for this process; the report "
                           "without --at-peak has the peak's size");
    return true;
}

static bool check_focus(const struct profile *profile, const struct focus *focus,
                        struct error *error)
{
    const char *flag = focus->filter.count > 0         ? "--filter"
                       : focus->categories.count > 0   ? "--categories"
                       : focus->suppressions.count > 0 ? "--suppressions"
                                                       : NULL;

    return flag == NULL || sites_depth_of(profile) != SITES_NO_STACKS ||
           fail(error,
                "%s needs stacks, and NMT_LEVEL=summary kept none; run the program with "
                "NMT_LEVEL=detail",
                flag);
}

static bool check_tracked(const struct profile *profile, bool needs_heap, const char *side,
                          struct error *error)
{
    if (profile->total.allocated.blocks > 0 || (!needs_heap && profile->other_site_count > 0))
        return true;
    if (estimate_rate_of(profile) != 0)
        return fail(error,
                    "no allocation was sampled in the %s, so there is nothing to compare; "
                    "run it with a smaller NMT_SAMPLE, or none",
                    side);
    return fail(error,
                "nothing was tracked in the %s, so there is nothing to compare: its program "
                "allocated nothing, or not through the malloc family",
                side);
}

bool analysis_check(const struct profile *profile, const struct query *query, bool needs_heap,
                    struct error *error)
{
    const struct profile *base = query->base;

    if (!check_focus(profile, &query->focus, error))
        return false;
    if (base != NULL && !(check_focus(base, &query->focus, error) &&
                          check_tracked(profile, needs_heap, "target", error)))
        return false;
    /* A process that had yet to allocate is a true baseline for itself. */
    if (base != NULL && !baselines_same_image(base, profile) &&
        !check_tracked(base, needs_heap, "baseline", error))
        return false;
    return !query->at_peak ||
           (check_peak(profile, error) && (base == NULL || check_peak(base, error)));
}
