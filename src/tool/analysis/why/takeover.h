/* Tells growth from a takeover: a cache that one stack filled has its entries replaced through
 * another, so one rises for a long time by just what the other falls. */
#ifndef NMT_ANALYSIS_WHY_TAKEOVER_H
#define NMT_ANALYSIS_WHY_TAKEOVER_H

#include "analysis/why/findings.h"

/* The sites of one process that keep falling. */
struct takeover {
    const struct record_process *process;
    uint64_t drained_bytes; /* what went from lines of which no other site rose */
    struct takeover_fall {
        const struct findings_site *site;
        uint64_t bytes;
    } * items;
    size_t count, capacity;
};

/* The caller frees the items. */
struct takeover takeover_find(const struct findings_process *process);

/* What went from the line's sites. */
uint64_t takeover_fallen_bytes(const struct takeover *takeover, uint32_t line);

/* Whether the sites, which are of one line and have that course, only took what others gave up. */
bool takeover_explains(const struct takeover *takeover, const struct findings_site *sites,
                       size_t count, const struct course *course);

#endif
