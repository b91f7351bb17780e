/* Chooses which allocations to track when NMT_SAMPLE is set, and what each stands for.
 *
 * A block of at least the mean is always tracked. A smaller one is a candidate if one of a series
 * of points, with exponential gaps, falls in its bytes. Its weight is the reciprocal of that
 * chance, rounded up, and a few candidates are turned away to make up for the rounding. So the
 * estimates are unbiased, are whole numbers, and a free finds the same weight from the size alone.
 */
#ifndef NMT_TRACK_SAMPLER_H
#define NMT_TRACK_SAMPLER_H

#include "sys/hash.h"
#include "track/shadow.h"

enum { SAMPLER_FILTER_BITS = 15 };

struct sampler {
    uint64_t mean; /* 0 when tracking is exact */
    /* Smaller blocks may pass the wrappers without entering the tracker; 0 if none may. */
    uint64_t pass_below;
    uint64_t seed;
    _Atomic uint64_t streams;
    /* How many tracked blocks have each hash, so that most frees need not look in the shadow map.
     */
    _Atomic uint16_t filter[1 << SAMPLER_FILTER_BITS];
};

/* One for each thread. */
struct sampler_stream {
    uint64_t countdown; /* the next point lies in this byte from now; 0 before the first draw */
    uint64_t random;
};

extern INTERNAL struct sampler sampler;

/* For a new ledger. Equal seeds give equal choices. */
void sampler_start(uint64_t mean, uint64_t seed);

/* True if the block is not to be tracked. False decides nothing: ask sampler_takes. */
ALWAYS_INLINE bool sampler_passes(struct sampler_stream *stream, size_t size)
{
    if (size >= sampler.pass_below || size >= stream->countdown)
        return false;
    stream->countdown -= size;
    return true;
}

/* For a block below the mean. */
bool sampler_takes_slow(struct sampler_stream *stream, size_t size, uint64_t mean);

static inline bool sampler_takes(struct sampler_stream *stream, size_t size)
{
    return size >= sampler.mean || sampler_takes_slow(stream, size, sampler.mean);
}

/* Neighbours share a cache line of the filter, so that it takes little of the host's cache. */
ALWAYS_INLINE _Atomic uint16_t *sampler_filter_of(const void *address)
{
    uintptr_t line = (uintptr_t)address >> 6;

    return &sampler.filter[(line + (line >> SAMPLER_FILTER_BITS)) % LENGTH(sampler.filter)];
}

/* True if the block is known not to be tracked. */
ALWAYS_INLINE bool sampler_passes_free(const void *address)
{
    return sampler.pass_below != 0 && load_relaxed(sampler_filter_of(address)) == 0;
}

/* Call as a block enters the shadow map, with 1, and as it leaves, with -1. */
static inline void sampler_note(const void *address, int change)
{
    if (sampler.mean != 0)
        atomic_fetch_add(sampler_filter_of(address), (uint16_t)change);
}

/* The block with its weight. Integers only: the host may change the rounding mode before the free.
 */
static inline struct block sampler_weigh_at(struct block block, uint64_t mean)
{
    if (block.size < mean && block.size != 0)
        block.extra_weight = (uint32_t)((mean + block.size * 3 / 5) / block.size);
    return block;
}

static inline struct block sampler_weigh(struct block block)
{
    return sampler_weigh_at(block, sampler.mean);
}

#endif
