/* Puts the frames of a language's runtime among the native ones that ran them. */
#ifndef NMT_PROFILE_WEAVE_H
#define NMT_PROFILE_WEAVE_H

#include "profile/profile.h"

/* The interpreters' loops, as in struct ledger_runtime. Zeroed, there are none; free `items`. */
struct weave_loops {
    struct weave_loop *items;
    size_t count, capacity;
};

/* Innermost first. */
struct weave_chain {
    size_t count;
    struct weave_frame {
        uint32_t location; /* PROFILE_NONE for a bare mark */
        bool is_entry;
    } frames[LEDGER_MAX_CHAIN];
};

/* Those of a module that is loaded with that bias. */
void weave_add_loops(struct weave_loops *loops, uint32_t module, uint64_t bias,
                     const struct ledger_loop parts[2]);

bool weave_is_in_loop(const struct weave_loops *loops, const struct profile *profile,
                      uint32_t location);

/* `locations` has `count` native ones, which may be PROFILE_NONE, and room for the chain. Returns
 * the new count. */
uint32_t weave_stack(const struct weave_loops *loops, const struct profile *profile,
                     const struct weave_chain *chain, uint32_t *locations, uint32_t count);

#endif
