#include "query/sampling_error.h"

#include <sys/param.h>

static struct estimate estimate_less(const struct profile_figures *figures, uint64_t common,
                                     uint64_t rate)
{
    uint64_t bytes = figures->live.bytes - common;
    double share = common == 0 ? 1 : (double)bytes / (double)figures->live.bytes;

    return (struct estimate){bytes, figures->live_variance * share, rate};
}

struct sampling_sides sampling_sides_of(const struct sampling *sampling,
                                        const struct measures *measures)
{
    const struct profile_figures *before = &measures->before, *now = &measures->now;
    uint64_t since = now->allocated.bytes - before->allocated.bytes, common = 0;

    /* What a process holds beyond all that it allocated since its baseline, it held then too. */
    if (sampling->shares_samples && since <= now->live.bytes)
        common = MIN(now->live.bytes - since, before->live.bytes);
    return (struct sampling_sides){estimate_less(before, common, sampling->base_rate),
                                   estimate_less(now, common, sampling->rate)};
}

uint64_t sampling_error_of_live(const struct sampling *sampling, const struct measures *measures)
{
    return estimate_error(measures->now.live_variance, sampling->rate);
}

uint64_t sampling_error_of_allocated(const struct sampling *sampling,
                                     const struct measures *measures)
{
    return estimate_error(measures->now.allocated_variance, sampling->rate);
}

uint64_t sampling_error_of_change(const struct sampling *sampling, const struct measures *measures)
{
    struct sampling_sides sides = sampling_sides_of(sampling, measures);

    return estimate_error(sides.before.variance + sides.now.variance,
                          MAX(sampling->rate, sampling->base_rate));
}

/* A side that has no sample of a site may still hold some of it. */
struct sampling sampling_of_pool(const struct sampling *heap, const struct measures *measures)
{
    const struct profile_figures *before = &measures->before, *now = &measures->now;
    bool is_sampled = now->allocated_variance > 0, was_sampled = before->allocated_variance > 0;

    return (struct sampling){
        is_sampled || (was_sampled && now->allocated.blocks == 0) ? LEDGER_POOL_SAMPLE_BYTES : 0,
        was_sampled || (is_sampled && before->allocated.blocks == 0) ? LEDGER_POOL_SAMPLE_BYTES : 0,
        heap->shares_samples};
}

#define ERROR_OF_POOL(what)                                                                        \
    uint64_t sampling_error_of_pool_##what(const struct sampling *heap,                            \
                                           const struct measures *measures)                        \
    {                                                                                              \
        struct sampling pool = sampling_of_pool(heap, measures);                                   \
                                                                                                   \
        return sampling_error_of_##what(&pool, measures);                                          \
    }

ERROR_OF_POOL(live)
ERROR_OF_POOL(allocated)
ERROR_OF_POOL(change)
