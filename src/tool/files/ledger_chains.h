/* Weaves the frames of a language's runtime into a site's native stack. Set `stacks`, and zero the
 * rest. */
#ifndef NMT_FILES_LEDGER_CHAINS_H
#define NMT_FILES_LEDGER_CHAINS_H

#include "files/ledger_stacks.h"
#include "profile/weave.h"

struct ledger_chains {
    struct ledger_stacks *stacks;

    /* The rest is private. */
    struct weave_loops loops;
    struct ledger_chain_link *links; /* by id */
    uint32_t *locations;             /* plus 1, by the id of their line */
    size_t link_count, location_count;
};

/* Each takes a copy of a record. Add the runtimes, then the lines, and then the links. `size` is
 * that of the copy. */
bool ledger_chains_add_runtime(struct ledger_chains *chains, const struct ledger_runtime *record);
bool ledger_chains_add_line(struct ledger_chains *chains, const struct ledger_line *record,
                            size_t size);
bool ledger_chains_add_link(struct ledger_chains *chains, const struct ledger_link *record);

/* Adds the frames of the stack's chain to it, and says how that ended. */
bool ledger_chains_weave(const struct ledger_chains *chains, struct ledger_stack *stack,
                         enum ledger_chain_end *end);

void ledger_chains_free(struct ledger_chains *chains);

#endif
