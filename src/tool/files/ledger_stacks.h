/* Decodes the stacks of a ledger's sites, of either version, into a profile's locations. Set
 * `input`, `profile` and `version`, and zero the rest. */
#ifndef NMT_FILES_LEDGER_STACKS_H
#define NMT_FILES_LEDGER_STACKS_H

#include "files/ledger_code.h"

/* A module as it was loaded at one address. */
struct ledger_placement {
    uint64_t start, end, bias;
    uint32_t module; /* in the profile */
    bool present;
};

struct ledger_stacks {
    const struct input *input;
    struct profile *profile;
    uint32_t version;

    /* The rest is private. */
    struct ledger_placement *placements; /* by id */
    struct ledger_step *steps;           /* the calls, by callee and number */
    size_t placement_count, step_count, step_capacity;
    uint32_t *recent_locations;
};

/* What a site's record says, apart from its figures. */
struct ledger_stack {
    uint32_t tag, end; /* not checked */
    uint64_t chain;    /* likewise */
    uint32_t locations[PROFILE_MAX_STACK];
    struct ledger_code_frame generated[LEDGER_MAX_DEPTH]; /* whose locations are still missing */
    uint32_t location_count, generated_count;
};

/* NULL if the id has none. */
const struct ledger_placement *ledger_stacks_placement(const struct ledger_stacks *stacks,
                                                       uint32_t id);
void ledger_stacks_place(struct ledger_stacks *stacks, uint32_t id,
                         struct ledger_placement placement);

/* Call once, when the modules have been placed. */
bool ledger_stacks_read_calls(struct ledger_stacks *stacks, const struct ledger_view *view);

/* `record` is a copy. */
bool ledger_stacks_decode(struct ledger_stacks *stacks, const void *record, uint32_t size,
                          struct ledger_stack *stack);

void ledger_stacks_free(struct ledger_stacks *stacks);

#endif
