/* What a site's own pairs held when an epoch of the peak began, and that epoch, in one pair: many
 * threads write it, so it must change in one piece. The figures are signed, since a block may be
 * counted in one place and its free in another. They have 48 and 40 bits, and the epoch has 40. */
#ifndef NMT_FORMAT_STAMP_H
#define NMT_FORMAT_STAMP_H

#include "format/ledger.h"

#include <stdbool.h>

/* How much of the epoch lies below each figure. */
enum { STAMP_BYTES_SHIFT = 16, STAMP_BLOCKS_SHIFT = 24 };

static inline struct ledger_pair stamp_of(struct ledger_pair live, uint64_t epoch)
{
    return (struct ledger_pair){live.bytes << STAMP_BYTES_SHIFT | epoch % (1 << STAMP_BYTES_SHIFT),
                                live.blocks << STAMP_BLOCKS_SHIFT |
                                    (epoch >> STAMP_BYTES_SHIFT) % (1 << STAMP_BLOCKS_SHIFT)};
}

static inline struct ledger_pair stamp_live(struct ledger_pair stamp)
{
    return (struct ledger_pair){(uint64_t)((int64_t)stamp.bytes >> STAMP_BYTES_SHIFT),
                                (uint64_t)((int64_t)stamp.blocks >> STAMP_BLOCKS_SHIFT)};
}

static inline bool stamp_is_of(struct ledger_pair stamp, uint64_t epoch)
{
    return ((stamp.bytes ^ epoch) % (1 << STAMP_BYTES_SHIFT) |
            (stamp.blocks ^ epoch >> STAMP_BYTES_SHIFT) % (1 << STAMP_BLOCKS_SHIFT)) == 0;
}

#endif
