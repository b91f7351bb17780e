#include "query/sampling_error.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/scale.h"
#include "targets/baselines.h"

static struct estimate estimate_less(const struct profile_figures *figures, uint64_t common,
                                     uint64_t rate)
{
    uint64_t bytes = figures->live.bytes - common;
    double share = common == 0 ? 1 : (double)bytes / (double)figures->live.bytes;

    return (struct estimate){bytes, figures->live_variance * share, rate};
}

/* What a process holds beyond all that it allocated since its baseline, it held then too. */
static uint64_t common_bytes(const struct view *view, const struct profile_figures *before,
                             const struct profile_figures *now)
{
    uint64_t since = now->allocated.bytes - before->allocated.bytes;

    if (view->base == NULL || view->at_peak || !baselines_same_image(view->base, view->profile) ||
        since > now->live.bytes)
        return 0;
    return MIN(now->live.bytes - since, before->live.bytes);
}

struct sampling_error_sides sampling_error_sides_of(const struct view *view,
                                                    const struct profile_figures *before,
                                                    const struct profile_figures *now)
{
    uint64_t common = common_bytes(view, before, now);

    return (struct sampling_error_sides){estimate_less(before, common, view->base_sample_bytes),
                                         estimate_less(now, common, view->sample_bytes)};
}

struct sampling_error sampling_error_of(const struct view *view,
                                        const struct profile_figures *before,
                                        const struct profile_figures *now)
{
    struct sampling_error margin = {
        .live = estimate_error(now->live_variance, view->sample_bytes),
        .allocated = estimate_error(now->allocated_variance, view->sample_bytes),
    };

    if (view->base != NULL) {
        struct sampling_error_sides sides = sampling_error_sides_of(view, before, now);

        margin.change = estimate_error(sides.before.variance + sides.now.variance,
                                       MAX(view->sample_bytes, view->base_sample_bytes));
    }
    return margin;
}

char *sampling_error_describe(const struct profile *profile)
{
    uint64_t rate = estimate_rate_of(profile);
    bool is_mixed = false;

    for (size_t i = 0; i < profile->process_count; i++)
        is_mixed |= profile->processes[i].sample_bytes != rate;
    return memory_format("heap figures are estimates from one sample in %s%s (NMT_SAMPLE), with "
                         "errors that hold 19 times in 20; sites with no sample are missing",
                         scale_format(rate, SCALE_KB).text,
                         is_mixed ? ", or more often in some processes" : "");
}

char *sampling_error_describe_empty(const struct profile *profile)
{
    uint64_t rate = estimate_rate_of(profile);

    return memory_format("no allocation was sampled: the program probably allocated less than %s "
                         "in all; a smaller NMT_SAMPLE, or none, shows more",
                         scale_format_bound(estimate_error(0, rate), SCALE_KB).text);
}
