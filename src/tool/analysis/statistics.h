/* The tracker's figures about itself, summed over a profile's processes, with their names. */
#ifndef NMT_ANALYSIS_STATISTICS_H
#define NMT_ANALYSIS_STATISTICS_H

#include "analysis/analysis.h"

enum { STATISTICS_SECTIONS = 4, STATISTICS_MAX_ROWS = LEDGER_EVENT_COUNT };

struct statistics_name {
    const char *key;   /* in JSON */
    const char *label; /* in text */
};

struct statistics_row {
    struct statistics_name name;
    uint64_t value;
    bool is_bytes;
};

struct statistics_section {
    struct statistics_name name;
    struct statistics_row rows[STATISTICS_MAX_ROWS + 1]; /* end with a NULL key */
};

struct statistics_stacks {
    uint64_t sites, allocated_blocks;
};

struct statistics {
    struct statistics_section sections[STATISTICS_SECTIONS];
    struct statistics_stacks by_depth[PROFILE_MAX_STACK + 1];
    struct statistics_stacks by_end[LANGUAGES_END_COUNT];
};

struct statistics_cache {
    uint64_t requests, lookups, bytes;
};

void statistics_add(struct analysis *analysis, struct statistics_cache frame_cache);

#endif
