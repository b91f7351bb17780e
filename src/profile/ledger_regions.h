/* Reads a ledger's regions, while its process may be changing them. */
#ifndef NMT_PROFILE_LEDGER_REGIONS_H
#define NMT_PROFILE_LEDGER_REGIONS_H

#include "profile/ledger_view.h"
#include "profile/profile.h"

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
void ledger_regions_free(struct ledger_map *map);

#endif
