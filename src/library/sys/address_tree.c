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

void address_tree_release(struct address_tree *tree, size_t size)
{
    for (size_t i = 0; i < LENGTH(tree->top); i++) {
        struct address_branch *branch = load_acquire(&tree->top[i]);

        for (size_t j = 0; branch != NULL && j < LENGTH(branch->leaves); j++) {
            void *leaf = load_acquire(&branch->leaves[j]);

            if (leaf != NULL)
                pages_release(leaf, size);
        }
    }
}
