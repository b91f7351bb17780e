/* The errors of sampled figures (docs/sampling.md). A rate is the mean bytes between samples, and
 * 0 for exact tracking. */
#ifndef NMT_PROFILE_ESTIMATE_H
#define NMT_PROFILE_ESTIMATE_H

#include "profile/profile.h"

struct estimate {
    uint64_t bytes;
    double variance;
    uint64_t rate;
};

/* The coarsest rate among the processes; 0 if all are exact, or for NULL. */
uint64_t estimate_rate_of(const struct profile *profile);

/* That of a site in a runtime's pool, which has a rate of its own; else 0. */
uint64_t estimate_pool_rate_of(const struct profile *profile, const struct profile_site *site);

/* For what one process counted at one site. Each variance is the square of a whole number. */
void estimate_set_variances(struct profile_figures *figures, uint64_t rate);

/* Adds the sampling error to that of one process's peak. */
void estimate_widen_peak(struct profile_peak *peak, uint64_t rate);

/* The truth is within this of the estimate at least 19 times in 20. It is 0 only if the rate is,
 * since a site with no sample may still hold something. */
uint64_t estimate_error(double variance, uint64_t rate);

/* Whether `now` is more than `before`, plus `share` of it, plus `extra` bytes, and by more than
 * sampling explains. Of `tests` such questions, the chance that any gets a false yes is under one
 * in a thousand. */
bool estimate_exceeds(struct estimate now, struct estimate before, double share, double extra,
                      size_t tests);

#endif
