/* The common case of blocks.h, to be inlined. */
#ifndef NMT_TRACK_BLOCKS_COUNT_H
#define NMT_TRACK_BLOCKS_COUNT_H

#include "format/stamp.h"
#include "sys/ticks.h"
#include "track/counters.h"

/* Makes it if need be. NULL if there is no room, or the site is not this process's. */
struct ledger_size_counter *blocks_find_counter(struct counters *counters, uint32_t key);

void blocks_renew_tick(struct blocks *blocks, uint64_t now_ns);
void blocks_add_to_cohort(struct ledger_size_counter *counter, struct ledger_cohort more);

/* What is in no cohort gets one, since the counter moves on to a later tick. */
void blocks_advance(struct ledger_size_counter *counter, uint16_t tick);

/* Most sites have one row of sizes, whose counter is in the set's index. */
ALWAYS_INLINE struct ledger_size_counter *blocks_counter_of(struct counters *counters,
                                                            struct block block)
{
    uint32_t key = block.site + ledger_size_row(block.size) * LEDGER_MAX_SITES;
    uint32_t index = block.site - sites_first;
    struct ledger_size_counter *first =
        likely(index < counters->index_count) ? (void *)counters->by_site[index] : NULL;

    if (likely(first != NULL && load_relaxed(&first->key) % LEDGER_KEY_LOST_AGES == key))
        return first;
    return blocks_find_counter(counters, key);
}

ALWAYS_INLINE void blocks_count_in(struct counters *counters, struct ledger_size_counter *counter,
                                   uint64_t bytes, uint64_t blocks, bool allocated)
{
    uint64_t epoch = load_relaxed(&ledger_writer_header->peak_epoch);

    if (unlikely(!stamp_is_of(counter->stamp, epoch))) {
        cpu_store_pair(&counter->stamp,
                       stamp_of(pair_difference(&counter->allocated, &counter->freed), epoch));
        atomic_signal_fence(memory_order_seq_cst);
    }
    cpu_add_own_pair(allocated ? &counter->allocated : &counter->freed, bytes, blocks);
    if (!counters_add_pending(counters, bytes, allocated))
        counters_settle(counters);
}

/* `born` is the block's place in the shadow map. */
ALWAYS_INLINE void blocks_count_allocation(struct counters *counters, struct block block,
                                           const void *address, uint16_t *born)
{
    struct blocks *blocks = &counters->blocks;
    uint64_t weight = (uint64_t)block.extra_weight + 1;
    struct ledger_size_counter *counter = blocks_counter_of(counters, block);

    blocks->newest = address;
    blocks->newest_site = block.site;
    blocks->moving = NULL;
    if (unlikely(blocks->countdown != NULL))
        blocks->newest_countdown = *blocks->countdown;

    uint64_t now_ns = ticks_now_ns();

    if (unlikely(now_ns >= blocks->tick_end_ns))
        blocks_renew_tick(blocks, now_ns);
    *born = blocks->tick;
    if (unlikely(counter == NULL)) {
        counters_count_unindexed(counters, block, true);
        return;
    }
    if (unlikely((uint16_t)load_relaxed(&counter->temporary_and_tick) < blocks->tick))
        blocks_advance(counter, blocks->tick);
    blocks_count_in(counters, counter, block.size * weight, weight, true);
}

ALWAYS_INLINE void blocks_count_free(struct counters *counters, struct block block,
                                     const void *address)
{
    struct blocks *blocks = &counters->blocks;
    struct ledger_size_counter *counter = blocks_counter_of(counters, block);

    if (unlikely(counter == NULL)) {
        counters_count_unindexed(counters, block, false);
        return;
    }

    uint64_t weight = (uint64_t)block.extra_weight + 1;
    uint16_t born =
        unlikely(address == blocks->moving) ? blocks->moving_tick : *shadow_tick_of(address);
    uint16_t tick = (uint16_t)load_relaxed(&counter->temporary_and_tick);

    blocks->moving = NULL;
    if (born < tick)
        blocks_add_to_cohort(
            counter, (struct ledger_cohort){-block.size * weight, (uint32_t)-weight, born, born});
    else if (unlikely(born > tick))
        blocks_advance(counter, born);
    blocks_count_in(counters, counter, block.size * weight, weight, false);
    if (address != blocks->newest || unlikely(block.site != blocks->newest_site))
        return;
    blocks->newest = NULL;
    if (likely(blocks->countdown == NULL) || *blocks->countdown == blocks->newest_countdown)
        store_relaxed(&counter->temporary_and_tick,
                      load_relaxed(&counter->temporary_and_tick) + (weight << LEDGER_TICK_BITS));
}

#endif
