/* Visits the functions, inlined calls, blocks, classes and namespaces of a DWARF unit, in order. */
#ifndef NMT_SYMBOLS_DIE_WALK_H
#define NMT_SYMBOLS_DIE_WALK_H

#include "base/arena.h"

#include <elfutils/libdw.h>
#include <stdint.h>

/* Entries nested deeper are skipped. */
enum { DIE_WALK_MAX_DEPTH = 1024 };

/* An entry that a visitor kept. DWARF itself has no link from an entry to its parent. */
struct die_node {
    Dwarf_Die die;
    const struct die_node *parent;
    uint32_t depth;
};

/* `around` is what was returned for the entry's parent; NULL at the top. */
typedef const struct die_node *die_visitor(void *context, Dwarf_Die *die,
                                           const struct die_node *around);

void die_walk(Dwarf_Die *unit, die_visitor *visit, void *context);

const struct die_node *die_node_make(struct arena *arena, const Dwarf_Die *die,
                                     const struct die_node *parent);

#endif
