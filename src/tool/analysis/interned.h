/* The stacks that a program interned through nmt.h, picked by their ids. */
#ifndef NMT_ANALYSIS_INTERNED_H
#define NMT_ANALYSIS_INTERNED_H

#include "query/stacks.h"

struct interned {
    const struct profile *profile;
    size_t id_count;
    struct interned_item {
        const struct profile_stack *recorded;
        struct stack shown;
    } * items; /* in a sum of processes, an id stands for each one's stack */
    size_t count, capacity;
    struct stacks *stacks;
};

/* Fails, naming an id, unless the profile has a stack for each.
 * Whatever the result, interned_close must follow. */
bool interned_open(struct interned *interned, const struct profile *profile,
                   const struct focus *focus, const char *target, const uint64_t *ids,
                   size_t id_count, struct error *error);
void interned_close(struct interned *interned);

#endif
