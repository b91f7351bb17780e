/* Holds back a ledger's sites that pass through generated code, until that code has its names: they
 * depend on later records, and on the perf map. Set `generated.read_map`, and zero the rest. */
#ifndef NMT_FILES_LEDGER_CODE_H
#define NMT_FILES_LEDGER_CODE_H

#include "files/ledger_counts.h"
#include "symbols/generated.h"

/* A frame that is in no module. */
struct ledger_code_frame {
    uint64_t address;
    uint32_t depth; /* its index in the site's locations */
    bool exact;
    const struct generated_place *place; /* private */
};

struct ledger_code_site {
    struct ledger_tally *tally;
    struct profile_site site;
    uint32_t *locations; /* the site's */
    struct ledger_code_frame *frames;
    size_t frame_count;
};

struct ledger_code_list {
    struct ledger_code_site *sites;
    size_t site_count;

    struct generated generated;

    /* The rest is private. */
    struct ledger_code_range *ranges;
    size_t range_count, range_capacity, site_capacity;
};

/* Both copy what they are given, and ranges must come in the order of their records' `offset`. */
void ledger_code_add_range(struct ledger_code_list *list, uint32_t offset,
                           const struct ledger_code *record);
void ledger_code_add_site(struct ledger_code_list *list, struct ledger_code_site site);

/* Fills in the sites' missing locations. May set LEDGER_PERF_MAP_REFUSED in `process`. */
void ledger_code_locate(struct ledger_code_list *list, struct profile *profile,
                        struct profile_process *process);

void ledger_code_free(struct ledger_code_list *list);

#endif
