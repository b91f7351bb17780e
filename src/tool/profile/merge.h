/* Combines profiles. Each call costs in proportion to the one profile that it walks, so a run of
 * many processes is summed, named once, and its names handed back, in linear time. */
#ifndef NMT_PROFILE_MERGE_H
#define NMT_PROFILE_MERGE_H

#include "base/error.h"
#include "profile/profile.h"

/* Adds `part`'s processes, sites, regions and names to `sum`, which may begin empty and keeps no
 * pointer into `part`. The peak is known only while the sum is of one process.
 *
 * A part that is one image which called exec (PROFILE_REPLACED or PROFILE_LOST_AT_EXEC) adds its
 * allocated totals and nothing live or mapped: exec released that memory.
 *
 * Fails, with `sum` unchanged, only if a total would overflow. */
bool merge_add(struct profile *sum, const struct profile *part, struct error *error);

/* The same, but it takes the part over, and saves a copy by making the first part the sum. */
bool merge_take(struct profile **sum, struct profile *part, struct error *error);

/* What becomes of the peaks of different processes. */
enum merge_peaks { MERGE_NO_PEAK, MERGE_HIGHEST_PEAK, MERGE_ADDED_PEAKS };

/* The same, for a sum to which every part is added in one way. */
bool merge_add_as(struct profile *sum, const struct profile *part, enum merge_peaks peaks,
                  struct error *error);

/* Adds those of `part`'s sites that are `wanted` to `sum`, without their figures. For each it gives
 * the index in `sum`'s `sites` or `other_sites`. Both arrays are as profile_any_site numbers them.
 */
void merge_place(struct profile *sum, const struct profile *part, const bool *wanted,
                 uint32_t *places);

/* Gives the unnamed locations of `profile` the names that they have in `named`, and the modules
 * that are then left with a nameless function their problem. Walks `profile`. */
void merge_take_names(struct profile *profile, const struct profile *named);

#endif
