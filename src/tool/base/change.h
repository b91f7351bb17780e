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

#endif
