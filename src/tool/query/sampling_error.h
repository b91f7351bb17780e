/* How far a view's heap figures may be from the truth, when a process was sampled. */
#ifndef NMT_QUERY_SAMPLING_ERROR_H
#define NMT_QUERY_SAMPLING_ERROR_H

#include "profile/estimate.h"
#include "query/view.h"

/* Errors in bytes, as estimate_error gives them; 0 where a figure is exact. */
struct sampling_error {
    uint64_t live, allocated;
    uint64_t change; /* of the live bytes; 0 outside a diff */
};

/* The live bytes on each side of a diff, less the samples that are known to be in both. */
struct sampling_error_sides {
    struct estimate before, now;
};

static inline bool sampling_error_applies(const struct view *view)
{
    return view->sample_bytes != 0 || view->base_sample_bytes != 0;
}

struct sampling_error sampling_error_of(const struct view *view,
                                        const struct profile_figures *before,
                                        const struct profile_figures *now);
struct sampling_error_sides sampling_error_sides_of(const struct view *view,
                                                    const struct profile_figures *before,
                                                    const struct profile_figures *now);

/* The texts of the notes on a sampled profile, and on one with no sample. The caller frees them. */
char *sampling_error_describe(const struct profile *profile);
char *sampling_error_describe_empty(const struct profile *profile);

#endif
