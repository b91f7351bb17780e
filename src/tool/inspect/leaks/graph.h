/* The pointers of a process, copied out while it was held, and what follows from them. */
#ifndef NMT_INSPECT_LEAKS_GRAPH_H
#define NMT_INSPECT_LEAKS_GRAPH_H

#include "inspect/blocks.h"

/* Programs keep tags in the bits above an address. */
#define GRAPH_ADDRESS_MASK ((UINT64_C(1) << arch.address_bits) - 1)

/* A node is memory that matters only if something points into it; one of size 0 is reached by a
 * pointer to its start. One with site 0 gets no verdict, and only passes pointers on.
 *
 * The roots' words come first in `words`, up to first_word[0]; those of node i lie from
 * first_word[i] up to first_word[i + 1]. */
struct graph {
    struct blocks nodes; /* fewer than UINT32_MAX */
    uint64_t *words;
    size_t word_count, word_capacity;
    size_t *first_word;
    uint8_t *marks;    /* for each node, any of enum graph_mark */
    uint32_t *targets; /* from graph_judge: the node that each word points into, or GRAPH_NO_NODE */
};

#define GRAPH_NO_NODE UINT32_MAX

enum graph_mark {
    GRAPH_IS_ROOT = 1 << 0,
    GRAPH_IS_IGNORED = 1 << 1,
    GRAPH_KEEPS_END = 1 << 2, /* a pointer just past it reaches it, unless a node starts there */
};

enum graph_verdict {
    GRAPH_UNREACHED, /* only a node with no site stays so */
    GRAPH_REACHABLE,
    GRAPH_IGNORED,  /* not reachable, but it or a node that leads to it has GRAPH_IS_IGNORED */
    GRAPH_LOST,     /* no other node that has a site leads to it, or it stands for its cycle */
    GRAPH_INDIRECT, /* lost ones lead to it */
};

static inline bool graph_is_lost(uint8_t verdict)
{
    return verdict == GRAPH_LOST || verdict == GRAPH_INDIRECT;
}

/* One enum graph_verdict for each node. The caller frees them. It may be called again once nodes
 * have been marked as roots or as ignored. */
uint8_t *graph_judge(struct graph *graph);

/* How many nodes start at or below the address. */
size_t graph_rank(const struct blocks_item *nodes, size_t count, uint64_t address);

void graph_add_word(struct graph *graph, uint64_t word);
void graph_free(struct graph *graph);

#endif
