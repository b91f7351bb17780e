/* One profile that gathers the modules, locations and stacks of many, without their figures.
 *
 * Modules with the same base name and build are one, wherever they lay. Each location is named when
 * it is first met, so both sides of a comparison see the same names even if only one had symbols.
 */
#ifndef NMT_QUERY_CATALOG_H
#define NMT_QUERY_CATALOG_H

#include "symbols/symbolize.h"

struct catalog {
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct profile_site *stacks; /* of every kind; their figures mean nothing */
    size_t count;

    /* The rest is private. */
    size_t capacity;
    struct intern builds, keys;
};

void catalog_open(struct catalog *catalog);
void catalog_close(struct catalog *catalog);

/* Returns, for each of the `sites` of `source` and then for the first `other_count` of its
 * `other_sites`, the index in the catalog's `sites` of its stack, cut to `depth` frames. The caller
 * frees the result. */
uint32_t *catalog_add(struct catalog *catalog, const struct profile *source, size_t other_count,
                      uint32_t depth);

#endif
