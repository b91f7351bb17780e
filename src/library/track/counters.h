/* A counter set: one thread's counts for each busy site that it has touched, and its share of the
 * peak.
 *
 * Counting writes to no cache line that another thread writes. The set passes its change in live
 * bytes on to the process's total in batches, and that total decides the peak. Raising the peak
 * starts a new epoch, and a counter saves what it held on its first change in an epoch, so knowing
 * what each site held at the peak costs one comparison.
 *
 * A signal handler may jump away at any point, so stores come in an order that leaves a set usable.
 */
#ifndef NMT_TRACK_COUNTERS_H
#define NMT_TRACK_COUNTERS_H

#include "sys/cpu.h"
#include "track/blocks.h"
#include "track/ledger_writer.h"
#include "track/shadow.h"

enum { COUNTERS_PEAK_BATCH = 16 << 10 };

struct counters {
    struct ledger_counter **by_site; /* indexed by the site's id less sites_first */
    uint32_t site_count;             /* `index_count`, or 0 if blocks.h has the use of the index */
    uint32_t number;
    int64_t pending; /* live bytes that the process's total does not include yet */
    int64_t ceiling; /* `pending` may reach this without a new peak or a full batch */
    struct ledger_counter *next;
    size_t left; /* unused counters, from `next` on */
    size_t next_chunk_size;
    uint32_t shared_counts; /* that it made in sites' own pairs, until it is busy itself */
    uint32_t index_count;
    struct blocks blocks;
};

void counters_start(struct counters *counters);

/* Starts the total and the shared budget again, for a new ledger. */
void counters_reset(void);

void counters_count_without_set(struct block block, bool allocated);

/* The set's next unused counter, of whichever type the ledger has. NULL if there is no room. */
void *counters_take(struct counters *counters);

/* Makes `by_site` reach the index. False if there is no room. */
bool counters_index(struct counters *counters, uint32_t index);

/* In the site's own pairs, or in a counter that it then gets. */
void counters_count_unindexed(struct counters *counters, struct block block, bool allocated);
void counters_count_slow(struct counters *counters, struct block block, bool allocated,
                         const void *address);
void counters_settle(struct counters *counters);

/* False if counters_settle must follow. */
ALWAYS_INLINE bool counters_add_pending(struct counters *counters, uint64_t size, bool allocated)
{
    counters->pending += allocated ? (int64_t)size : -(int64_t)size;
    return likely(allocated ? counters->pending <= counters->ceiling
                            : counters->pending >= -COUNTERS_PEAK_BATCH);
}

/* NULL if the set has none for the site. */
ALWAYS_INLINE struct ledger_counter *counters_find(const struct counters *counters, site_id site)
{
    uint32_t index = site - sites_first;

    return likely(index < counters->site_count) ? counters->by_site[index] : NULL;
}

/* False if counters_settle must follow. */
ALWAYS_INLINE bool counters_count_in(struct counters *counters, struct ledger_counter *counter,
                                     struct block block, bool allocated)
{
    uint64_t blocks = (uint64_t)block.extra_weight + 1;
    uint64_t size = block.size * blocks;
    uint64_t epoch = load_relaxed(&ledger_writer_header->peak_epoch);

    if (unlikely(load_relaxed(&counter->peak_epoch) != epoch)) {
        cpu_store_pair(&counter->at_peak, pair_difference(&counter->allocated, &counter->freed));
        store_release(&counter->peak_epoch, epoch);
        atomic_signal_fence(memory_order_seq_cst);
    }
    cpu_add_own_pair(allocated ? &counter->allocated : &counter->freed, size, blocks);
    return counters_add_pending(counters, size, allocated);
}

/* A block with no site, or one inherited through fork, changes no figure. */
ALWAYS_INLINE void counters_count(struct counters *counters, struct block block, bool allocated,
                                  const void *address)
{
    struct ledger_counter *counter = counters_find(counters, block.site);

    if (unlikely(counter == NULL))
        counters_count_slow(counters, block, allocated, address);
    else if (!counters_count_in(counters, counter, block, allocated))
        counters_settle(counters);
}

#endif
