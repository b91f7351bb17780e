#include "track/small_blocks.h"

#include "sys/recycler.h"

enum { LEAF_RANGE = 1 << SHADOW_LEAF_BITS, LEAF_CELLS = LEAF_RANGE / SMALL_BLOCKS_ALIGNMENT };

/* The site, and below it the size less one. */
typedef _Atomic uint32_t cell;

_Static_assert(LEDGER_MAX_SITES - 1 <= UINT32_MAX / SMALL_BLOCKS_LARGEST, "a cell holds both");

static struct address_tree *tree;

bool small_blocks_start(void)
{
    if (tree == NULL)
        tree = pages_take(&recycler_pool, sizeof *tree);
    return tree != NULL;
}

static cell *cell_in(cell *leaf, uintptr_t address)
{
    return &leaf[address / SMALL_BLOCKS_ALIGNMENT % LEAF_CELLS];
}

static struct block unpack(uint32_t value)
{
    site_id site = value / SMALL_BLOCKS_LARGEST;

    return (struct block){site < sites_first ? 0 : site, 0, value % SMALL_BLOCKS_LARGEST + 1};
}

bool small_blocks_put(const void *address, struct block block, struct block *old)
{
    cell *leaf = address_tree_find(tree, (uintptr_t)address);

    if (unlikely(leaf == NULL) &&
        (leaf = address_tree_grow(tree, (uintptr_t)address, &recycler_pool,
                                  LEAF_CELLS * sizeof *leaf)) == NULL)
        return false;

    cell *place = cell_in(leaf, (uintptr_t)address);

    *old = unpack(cpu_load_for_writing(place));
    store_relaxed(place, block.site * SMALL_BLOCKS_LARGEST + (uint32_t)block.size - 1);
    return true;
}

struct block small_blocks_take(const void *address)
{
    cell *leaf = address_tree_find(tree, (uintptr_t)address);

    if (leaf == NULL)
        return (struct block){0};

    cell *place = cell_in(leaf, (uintptr_t)address);
    struct block block = unpack(load_relaxed(place));

    if (block.site != 0)
        store_relaxed(place, 0);
    return block;
}

void small_blocks_release(uintptr_t start, uintptr_t end)
{
    for (uintptr_t next; start < end; start = next) {
        cell *leaf = address_tree_find(tree, start);

        next = address_tree_next(tree, start);
        if (leaf != NULL)
            pages_release(cell_in(leaf, start), ((next < end ? next : end) - start) /
                                                    SMALL_BLOCKS_ALIGNMENT * sizeof *leaf);
    }
}
