/* Reads a ledger_pair, which its writers change in one piece. */
#ifndef NMT_FORMAT_PAIR_H
#define NMT_FORMAT_PAIR_H

#include "format/ledger.h"

/* Not every processor loads 16 bytes at once. But if one half is the same before and after the
 * other is read, the two stood there together. Later loads come after this one. */
static inline struct ledger_pair pair_load(const struct ledger_pair *pair)
{
    uint64_t bytes = __atomic_load_n(&pair->bytes, __ATOMIC_ACQUIRE);

    for (;;) {
        struct ledger_pair value = {bytes, __atomic_load_n(&pair->blocks, __ATOMIC_ACQUIRE)};

        if ((bytes = __atomic_load_n(&pair->bytes, __ATOMIC_ACQUIRE)) == value.bytes)
            return value;
    }
}

/* Of two that nobody else is changing; or else the result must not be used. */
static inline struct ledger_pair pair_difference(const struct ledger_pair *left,
                                                 const struct ledger_pair *right)
{
    return (struct ledger_pair){left->bytes - right->bytes, left->blocks - right->blocks};
}

#endif
