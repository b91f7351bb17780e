#include "sys/address_tree.h"

/* The loser of a race wastes its pages, which it never touched. */
void *address_tree_grow(struct address_tree *tree, uintptr_t address, struct pages_pool *pool,
                        size_t size)
{
    struct address_branch *_Atomic *top = &tree->top[address_tree_branch_of(address)];
    struct address_branch *branch = load_acquire(top);

    if (branch == NULL) {
        struct address_branch *fresh = pages_take(pool, sizeof *fresh);

        if (fresh == NULL)
            return NULL;
        if (atomic_compare_exchange_strong(top, &branch, fresh))
            branch = fresh;
    }

    void *leaf = pages_take(pool, size), *none = NULL;

    if (leaf != NULL)
        atomic_compare_exchange_strong(&branch->leaves[address_tree_leaf_of(address)], &none, leaf);
    return address_tree_find(tree, address);
}

uintptr_t address_tree_next(struct address_tree *tree, uintptr_t address)
{
    bool has_branch = load_acquire(&tree->top[address_tree_branch_of(address)]) != NULL;
    unsigned bits = SHADOW_LEAF_BITS + (has_branch ? 0 : SHADOW_MIDDLE_BITS);

    return ((address >> bits) + 1) << bits;
}
