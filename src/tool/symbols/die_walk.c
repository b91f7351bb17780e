#include "symbols/die_walk.h"

#include <dwarf.h>
#include <stdbool.h>

static bool can_hold_functions(int tag)
{
    switch (tag) {
    case DW_TAG_catch_block:
    case DW_TAG_class_type:
    case DW_TAG_inlined_subroutine:
    case DW_TAG_lexical_block:
    case DW_TAG_module:
    case DW_TAG_namespace:
    case DW_TAG_structure_type:
    case DW_TAG_subprogram:
    case DW_TAG_try_block:
    case DW_TAG_union_type:
        return true;
    default:
        return false;
    }
}

void die_walk(Dwarf_Die *unit, die_visitor *visit, void *context)
{
    struct level {
        Dwarf_Die die;
        const struct die_node *around;
    } levels[DIE_WALK_MAX_DEPTH];
    size_t depth = 0;

    levels[0].around = NULL;
    if (dwarf_child(unit, &levels[0].die) != 0)
        return;
    for (;;) {
        struct level *level = &levels[depth];

        if (can_hold_functions(dwarf_tag(&level->die))) {
            const struct die_node *node = visit(context, &level->die, level->around);

            if (depth + 1 < DIE_WALK_MAX_DEPTH && dwarf_child(&level->die, &level[1].die) == 0) {
                levels[++depth].around = node;
                continue;
            }
        }
        while (dwarf_siblingof(&levels[depth].die, &levels[depth].die) != 0)
            if (depth-- == 0)
                return;
    }
}

const struct die_node *die_node_make(struct arena *arena, const Dwarf_Die *die,
                                     const struct die_node *parent)
{
    struct die_node node = {*die, parent, parent != NULL ? parent->depth + 1 : 0};

    return arena_copy(arena, &node, sizeof node);
}
