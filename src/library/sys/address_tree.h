/* Finds the leaf that describes an address's 16 MiB, as format/remote_layout.h lays it out. What a
 * leaf holds is up to the user. Takes no lock. A zeroed tree is empty. */
#ifndef NMT_SYS_ADDRESS_TREE_H
#define NMT_SYS_ADDRESS_TREE_H

#include "format/remote_layout.h"
#include "sys/pages.h"

struct address_branch {
    void *_Atomic leaves[1 << SHADOW_MIDDLE_BITS];
};

struct address_tree {
    struct address_branch *_Atomic top[1 << SHADOW_TOP_BITS];
};

ALWAYS_INLINE size_t address_tree_branch_of(uintptr_t address)
{
    return (address >> (SHADOW_LEAF_BITS + SHADOW_MIDDLE_BITS)) % (1 << SHADOW_TOP_BITS);
}

ALWAYS_INLINE size_t address_tree_leaf_of(uintptr_t address)
{
    return (address >> SHADOW_LEAF_BITS) % (1 << SHADOW_MIDDLE_BITS);
}

/* NULL if there is none yet. */
ALWAYS_INLINE void *address_tree_find(struct address_tree *tree, uintptr_t address)
{
    struct address_branch *branch = load_acquire(&tree->top[address_tree_branch_of(address)]);

    return unlikely(branch == NULL) ? NULL
                                    : load_acquire(&branch->leaves[address_tree_leaf_of(address)]);
}

/* Makes a zeroed leaf of that size, and returns the address's leaf. NULL if memory ran out. */
void *address_tree_grow(struct address_tree *tree, uintptr_t address, struct pages_pool *pool,
                        size_t size);

/* The next higher address at which another leaf may begin. */
uintptr_t address_tree_next(struct address_tree *tree, uintptr_t address);

#endif
