/* How far a table's heap figures may be from the truth, when a process was sampled. An error is in
 * bytes, as estimate_error gives it, and 0 where the figure is exact. */
#ifndef NMT_QUERY_SAMPLING_ERROR_H
#define NMT_QUERY_SAMPLING_ERROR_H

#include "profile/estimate.h"
#include "query/measures.h"

struct sampling {
    uint64_t rate, base_rate; /* each side's estimate_rate_of */
    bool shares_samples;      /* the sides are one process, earlier and later */
};

/* The live bytes on each side of a diff, less the samples that are known to be in both. */
struct sampling_sides {
    struct estimate before, now;
};

static inline bool sampling_applies(const struct sampling *sampling)
{
    return sampling->rate != 0 || sampling->base_rate != 0;
}

struct sampling_sides sampling_sides_of(const struct sampling *sampling,
                                        const struct measures *measures);

uint64_t sampling_error_of_live(const struct sampling *sampling, const struct measures *measures);
uint64_t sampling_error_of_allocated(const struct sampling *sampling,
                                     const struct measures *measures);

/* Of the change in live bytes, in a diff. */
uint64_t sampling_error_of_change(const struct sampling *sampling, const struct measures *measures);

/* The same for arena blocks. Those of a runtime's pool may be sampled, whatever the heap is. */
struct sampling sampling_of_pool(const struct sampling *heap, const struct measures *measures);
uint64_t sampling_error_of_pool_live(const struct sampling *heap, const struct measures *measures);
uint64_t sampling_error_of_pool_allocated(const struct sampling *heap,
                                          const struct measures *measures);
uint64_t sampling_error_of_pool_change(const struct sampling *heap,
                                       const struct measures *measures);

#endif
