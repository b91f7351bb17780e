#include "sys/treap.h"

#include "sys/hash.h"

static uint64_t priority(const struct treap_node *node)
{
    return hash_mix(hash_mix((uintptr_t)node, 0), 0);
}

static struct treap_node **towards(struct treap_node *parent, const struct treap_node *node)
{
    return node->start < parent->start ? &parent->left : &parent->right;
}

void treap_insert(struct treap_node **root, struct treap_node *node)
{
    struct treap_node **below = &node->left;
    struct treap_node **above = &node->right;

    while (*root != NULL && priority(*root) > priority(node))
        root = towards(*root, node);
    for (struct treap_node *rest = *root; rest != NULL;) {
        if (rest->start < node->start) {
            *below = rest;
            below = &rest->right;
            rest = rest->right;
        } else {
            *above = rest;
            above = &rest->left;
            rest = rest->left;
        }
    }
    *below = *above = NULL;
    *root = node;
}

void treap_remove(struct treap_node **root, struct treap_node *node)
{
    struct treap_node *below = node->left;
    struct treap_node *above = node->right;

    while (*root != node)
        root = towards(*root, node);
    while (below != NULL && above != NULL) {
        if (priority(below) > priority(above)) {
            *root = below;
            root = &below->right;
            below = below->right;
        } else {
            *root = above;
            root = &above->left;
            above = above->left;
        }
    }
    *root = below != NULL ? below : above;
}

struct treap_node *treap_from(struct treap_node *root, uintptr_t address)
{
    struct treap_node *found = NULL;

    while (root != NULL) {
        if (root->end > address)
            found = root;
        root = root->end > address ? root->left : root->right;
    }
    return found;
}
