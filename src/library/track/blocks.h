/* With NMT_BLOCKS, counts in place of a set's usual counters: by size, with ages and temporary
 * blocks. format/ledger_blocks.h has the records. The shadow map keeps each block's tick.
 *
 * Most blocks die in the tick of their birth, and those touch no cohort. */
#ifndef NMT_TRACK_BLOCKS_H
#define NMT_TRACK_BLOCKS_H

#include "format/ledger_blocks.h"
#include "track/shadow.h"

/* A part of one counter set. */
struct blocks {
    struct ledger_size_counter **slots; /* by hash, of each site's counters but the first */
    uint32_t slot_count, used;

    /* The block that the thread allocated last, until it frees it. Another thread may free it and
     * get its address, so the site is compared too. */
    const void *newest;
    site_id newest_site;
    /* The sampler's, which moves with each block that passes the tracker by; or NULL. */
    const uint64_t *countdown;
    uint64_t newest_countdown;

    const void *moving; /* in realloc, after which its tick in the map may be another block's */
    uint16_t moving_tick;

    uint16_t tick;
    uint64_t tick_end_ns;
};

extern INTERNAL bool blocks_are_counted;

/* For a new ledger, whose flags say whether they are. */
void blocks_start(void);

/* Makes this instant the one from which a reader tells the ages. */
void blocks_finish(void);

void blocks_begin_move(struct blocks *blocks, const void *address);

#endif
