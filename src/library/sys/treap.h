/* Ranges that do not overlap, in order of address. Uses no recursion, since it runs on the host's
 * stack. A range's end may change freely, and its start so long as the order holds. */
#ifndef NMT_SYS_TREAP_H
#define NMT_SYS_TREAP_H

#include <stdint.h>

struct treap_node {
    uintptr_t start, end;
    struct treap_node *left, *right;
};

void treap_insert(struct treap_node **root, struct treap_node *node);
void treap_remove(struct treap_node **root, struct treap_node *node);

/* The range that holds `address`, else the next one above, else NULL. */
struct treap_node *treap_from(struct treap_node *root, uintptr_t address);

#endif
