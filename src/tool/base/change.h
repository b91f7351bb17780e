/* The difference of two counts, which need not fit in a signed integer. */
#ifndef NMT_BASE_CHANGE_H
#define NMT_BASE_CHANGE_H

#include <stdbool.h>
#include <stdint.h>

struct change {
    uint64_t size;
    bool is_loss; /* never with a size of 0 */
};

static inline struct change change_between(uint64_t before, uint64_t after)
{
    return (struct change){after < before ? before - after : after - before, after < before};
}

/* Negative if `a` is the greater growth, so that qsort puts it first. */
static inline int change_order(struct change a, struct change b)
{
    if (a.is_loss != b.is_loss)
        return a.is_loss ? 1 : -1;
    if (a.size == b.size)
        return 0;
    return (a.size > b.size) != a.is_loss ? -1 : 1;
}

#endif
