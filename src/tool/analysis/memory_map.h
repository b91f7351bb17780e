/* The virtual memory map: a profile's regions, each tied to the row of its site. */
#ifndef NMT_ANALYSIS_MEMORY_MAP_H
#define NMT_ANALYSIS_MEMORY_MAP_H

#include "analysis/analysis.h"

struct memory_map {
    size_t count;
    struct memory_map_region {
        const struct profile_region *region;
        const struct row *row; /* a listed one; NULL if the region is in no figure */
    } regions[];               /* in the profile's order */
};

/* Call it after analysis_finish. Regions in no figure are shown only if nothing was left out. */
void memory_map_add(struct analysis *analysis);

#endif
