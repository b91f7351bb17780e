/* Maps each block of a pool of small objects to its site and size, in 4 bytes for each 16 of the
 * pool. Neighbours have neighbouring cells, so it misses the cache no more often than the host
 * does.
 *
 * Takes no lock, as the shadow map takes none. A forked child, or a later attach, finds it empty.
 */
#ifndef NMT_TRACK_SMALL_BLOCKS_H
#define NMT_TRACK_SMALL_BLOCKS_H

#include "sys/recycler.h"
#include "track/shadow.h"

/* A block has from 1 to the largest number of bytes. */
enum { SMALL_BLOCKS_ALIGNMENT = 16, SMALL_BLOCKS_LARGEST = 512 };

/* Private. */
enum { SMALL_BLOCKS_CELLS = (1 << SHADOW_LEAF_BITS) / SMALL_BLOCKS_ALIGNMENT };

typedef _Atomic uint32_t small_blocks_cell;

_Static_assert((uint64_t)LEDGER_MAX_SITES *SMALL_BLOCKS_LARGEST - 1 <= UINT32_MAX,
               "a cell holds both");

ALWAYS_INLINE small_blocks_cell *small_blocks_cell_in(small_blocks_cell *leaf, const void *address)
{
    return &leaf[(uintptr_t)address / SMALL_BLOCKS_ALIGNMENT % SMALL_BLOCKS_CELLS];
}

ALWAYS_INLINE struct block small_blocks_unpack(small_blocks_cell cell)
{
    site_id site = cell / SMALL_BLOCKS_LARGEST;

    return (struct block){site < sites_first ? 0 : site, 0, cell % SMALL_BLOCKS_LARGEST + 1};
}

/* Gives `old` the block that was there, whose site is 0 if there was none. False if memory ran out.
 */
ALWAYS_INLINE bool small_blocks_put(struct address_tree *tree, const void *address,
                                    struct block block, struct block *old)
{
    small_blocks_cell *leaf = address_tree_find(tree, (uintptr_t)address);

    if (unlikely(leaf == NULL) &&
        (leaf = address_tree_grow(tree, (uintptr_t)address, &recycler_pool,
                                  SMALL_BLOCKS_CELLS * sizeof *leaf)) == NULL)
        return false;

    small_blocks_cell *cell = small_blocks_cell_in(leaf, address);

    *old = small_blocks_unpack(cpu_load_for_writing(cell));
    store_relaxed(cell, block.site * SMALL_BLOCKS_LARGEST + (uint32_t)block.size - 1);
    return true;
}

/* Forgets the block. Its site is 0 if there is none. */
ALWAYS_INLINE struct block small_blocks_take(struct address_tree *tree, const void *address)
{
    small_blocks_cell *leaf = address_tree_find(tree, (uintptr_t)address);
    struct block block =
        small_blocks_unpack(leaf == NULL ? 0 : load_relaxed(small_blocks_cell_in(leaf, address)));

    if (block.site != 0)
        store_relaxed(small_blocks_cell_in(leaf, address), 0);
    return block;
}

static inline void small_blocks_release(struct address_tree *tree)
{
    address_tree_release(tree, SMALL_BLOCKS_CELLS * sizeof(small_blocks_cell));
}

#endif
