/* Gathers the modules, locations and stacks of many profiles, without their figures.
 *
 * Modules with the same base name and build are one, wherever they lay. Each location is named when
 * it is first met, so both sides of a comparison see the same names even if only one had symbols.
 */
#ifndef NMT_QUERY_CATALOG_H
#define NMT_QUERY_CATALOG_H

#include "profile/languages.h"
#include "symbols/symbolize.h"

/* The owner sets the first four, and zeroes the rest. */
struct catalog {
    struct profile *profile; /* empty at first; it gets the modules, locations and tags */
    struct symbolizer *symbolizer;
    uint32_t depth;           /* to which the native frames are cut */
    struct languages_gap gap; /* what is left out */

    struct profile_site *stacks; /* of every kind */
    size_t count;

    /* The rest is private. */
    size_t capacity;
    struct intern builds;
    struct lookup numbers;
};

/* Frees the profile too. */
void catalog_free(struct catalog *catalog);

/* Gives, for the first `count` sites of `source` as profile_any_site numbers them, the index of
 * each one's stack; PROFILE_NONE for the blocks of a pool that is left out. */
void catalog_add(struct catalog *catalog, const struct profile *source, size_t count,
                 uint32_t *stacks);

#endif
