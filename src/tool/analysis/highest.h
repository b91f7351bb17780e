/* A figure of which each process has one, such as its peak, compared program by program. */
#ifndef NMT_ANALYSIS_HIGHEST_H
#define NMT_ANALYSIS_HIGHEST_H

#include "profile/profile.h"

enum highest_figure { HIGHEST_HEAP, HIGHEST_RSS };

struct highest {
    struct highest_program {
        const char *name;     /* without its version and build hash */
        uint64_t before, now; /* the highest among its processes; 0 if it has none */
    } * items;
    size_t count, capacity;
    uint64_t before, now; /* added up */

    /* The first process whose figure is not known, or NULL. */
    const struct profile_process *unknown;
    bool is_unknown_in_base;

    struct intern names; /* private */
};

struct highest highest_compare(const struct profile *base, const struct profile *target,
                               enum highest_figure figure);
void highest_free(struct highest *highest);

#endif
