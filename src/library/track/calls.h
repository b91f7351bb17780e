/* The calls that stacks have passed through, which the ledger records once each. A stack is then a
 * route through them (format/route.h). Takes no lock. */
#ifndef NMT_TRACK_CALLS_H
#define NMT_TRACK_CALLS_H

#include "unwind/walk.h"

struct known_call {
    uint32_t number; /* 0 if there is no such call */
    uint32_t caller; /* that frame's id */
};

struct route {
    uint32_t end; /* as a site's */
    uint32_t word_count;
    /* Equal routes are one site only if this is equal too. code_generation, if it passes through
     * generated code; else 0. */
    uint64_t generation;
    uint64_t words[LEDGER_MAX_DEPTH + 1];
};

/* Starts with none, for a new ledger. */
void calls_start(void);

struct known_call calls_find(uint32_t callee, struct walk_frame caller, bool is_exact);

/* Records the call if it is new, and fits. `path` is scratch space. */
struct known_call calls_intern(uint32_t callee, struct walk_frame caller, bool is_exact,
                               char path[LEDGER_MAX_TEXT]);

/* Likewise for all of a walk's. False if one did not fit. */
bool calls_route(const struct walk *walk, struct route *route, char path[LEDGER_MAX_TEXT]);

#endif
