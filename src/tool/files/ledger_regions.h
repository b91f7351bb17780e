/* Reads a ledger's regions, while its process may be changing them. */
#ifndef NMT_FILES_LEDGER_REGIONS_H
#define NMT_FILES_LEDGER_REGIONS_H

#include "files/ledger_counts.h"

/* Begin with `view` set, and the rest zero. */
struct ledger_map {
    struct ledger_view *view;

    /* In order of address, and none overlaps another. Each `site` is still the ledger's id. */
    struct profile_region *regions;
    size_t count, capacity;
    bool unsettled; /* see `regions_unsettled` in struct profile_process */
};

/* Scans the view before and after, so it then has every site that a region names. */
bool ledger_regions_read(struct ledger_map *map);

/* Adds the regions to the profile, and their figures to their sites, which each tally's
 * `other_site` must name. Afterwards the map can only be freed. */
bool ledger_regions_add(struct ledger_map *map, const struct ledger_counts *counts,
                        struct profile *profile);
void ledger_regions_free(struct ledger_map *map);

/* Whether the figures of such a site are its regions. */
static inline bool ledger_regions_have_kind(enum ledger_kind kind)
{
    return kind == LEDGER_KIND_MAPPING || kind == LEDGER_KIND_STACK;
}

#endif
