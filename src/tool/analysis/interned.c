#include "analysis/interned.h"

#include "base/array.h"

#include <inttypes.h>
#include <stdlib.h>

static void add_item(struct interned *interned, const struct profile_stack *recorded)
{
    ARRAY_PUSH(interned, (struct interned_item){.recorded = recorded});
    stacks_show(
        interned->stacks,
        &(struct profile_site){recorded->locations, recorded->location_count, .end = recorded->end},
        SIZE_MAX, &interned->items[interned->count - 1].shown);
}

bool interned_open(struct interned *interned, const struct profile *profile,
                   const struct focus *focus, const char *target, const uint64_t *ids,
                   size_t id_count, struct error *error)
{
    *interned = (struct interned){profile, id_count, .stacks = stacks_open(profile, focus)};
    for (size_t i = 0; i < id_count; i++) {
        size_t known = interned->count;

        for (size_t j = 0; j < profile->stack_count; j++) {
            if (profile->stacks[j].id == ids[i])
                add_item(interned, &profile->stacks[j]);
        }
        if (interned->count == known)
            return fail(error,
                        "%s has no stack %" PRIu64 "; an id is valid only for the process to which "
                        "nmt_stack_here or nmt_stack_of gave it",
                        target, ids[i]);
    }
    return true;
}

void interned_close(struct interned *interned)
{
    stacks_close(interned->stacks);
    free(interned->items);
}
