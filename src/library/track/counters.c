#include "track/counters.h"

#include "format/stamp.h"
#include "sys/sys.h"
#include "track/blocks_count.h"

enum {
    COUNTER = sizeof(struct ledger_counter),
    BUSY_COUNTS = 256, /* a thread that counts less than this takes no counters */
    FIRST_SITE_COUNT = 128,
    FIRST_CHUNK = 16 * COUNTER,
    LARGEST_CHUNK = 256 * COUNTER,
};

_Static_assert(sizeof(struct ledger_size_counter) == COUNTER, "one chunk serves for either");

/* These bound threads times sites: 8 million counters, and the address space of the indexes. */
#define CHUNK_BUDGET ((size_t)512 << 20)
#define INDEX_BUDGET ((size_t)4 << 30)

static struct {
    alignas(64) _Atomic int64_t live_bytes;
    _Atomic size_t chunk_bytes;
    _Atomic size_t index_bytes;
} shared;

void counters_reset(void)
{
    shared.live_bytes = 0;
    shared.chunk_bytes = 0;
    shared.index_bytes = 0;
    ledger_writer_header->peak_batch = COUNTERS_PEAK_BATCH;
}

void counters_start(struct counters *counters)
{
    counters->number = atomic_fetch_add(&ledger_writer_header->counter_sets, 1);
    counters->next_chunk_size = FIRST_CHUNK;
}

/* Returns the peak. */
static int64_t raise_peak(int64_t live)
{
    uint64_t peak = load_relaxed(&ledger_writer_header->peak_bytes);

    while (live > (int64_t)peak) {
        /* A growing heap comes here on every allocation. */
        if (sys_never_had_threads()) {
            store_relaxed(&ledger_writer_header->peak_bytes, (uint64_t)live);
            store_release(&ledger_writer_header->peak_epoch,
                          load_relaxed(&ledger_writer_header->peak_epoch) + 1);
            return live;
        }
        if (atomic_compare_exchange_weak(&ledger_writer_header->peak_bytes, &peak,
                                         (uint64_t)live)) {
            atomic_fetch_add(&ledger_writer_header->peak_epoch, 1);
            return live;
        }
    }
    return (int64_t)peak;
}

void counters_settle(struct counters *counters)
{
    bool alone = load_relaxed(&ledger_writer_header->counter_sets) == 1;
    bool grew = counters->pending > counters->ceiling;

    if (counters->pending > COUNTERS_PEAK_BATCH || counters->pending < -COUNTERS_PEAK_BATCH) {
        atomic_fetch_add(&shared.live_bytes, counters->pending);
        counters->pending = 0;
    }

    int64_t total = load_relaxed(&shared.live_bytes);
    int64_t room = raise_peak(grew ? total + counters->pending : 0) - total;

    counters->ceiling = alone && room < COUNTERS_PEAK_BATCH ? room : COUNTERS_PEAK_BATCH;
}

/* Counts in the site's own pairs, and returns the bytes. Whoever changes them in an epoch has seen
 * the stamp of that epoch first. So if our exchange succeeds, nobody had changed them. */
static uint64_t count_in_site(struct ledger_site *site, struct block block, bool allocated)
{
    uint64_t blocks = (uint64_t)block.extra_weight + 1;
    struct ledger_pair stamp = pair_load(&site->stamp);

    for (;;) {
        uint64_t epoch = load_relaxed(&ledger_writer_header->peak_epoch);

        if (stamp_is_of(stamp, epoch))
            break;

        struct ledger_pair live = pair_difference(&site->allocated, &site->freed);

        if (cpu_exchange_pair(&site->stamp, &stamp, stamp_of(live, epoch)))
            break;
    }
    cpu_add_pair(allocated ? &site->allocated : &site->freed, block.size * blocks, blocks);
    return block.size * blocks;
}

void counters_count_without_set(struct block block, bool allocated)
{
    if (block.site < sites_first)
        return;

    int64_t size = (int64_t)count_in_site(sites_record(block.site), block, allocated);
    int64_t change = allocated ? size : -size;

    raise_peak(atomic_fetch_add(&shared.live_bytes, change) + change);
}

bool counters_index(struct counters *counters, uint32_t index)
{
    if (index < counters->index_count)
        return true;

    const size_t entry = sizeof(struct ledger_counter *);
    uint32_t count = FIRST_SITE_COUNT;

    while (count <= index)
        count *= 2;

    struct ledger_counter **by_site = load_relaxed(&shared.index_bytes) > INDEX_BUDGET
                                          ? NULL
                                          : pages_take(&pages_tables, count * entry);

    if (by_site == NULL)
        return false;
    atomic_fetch_add(&shared.index_bytes, count * entry);
    /* Entry by entry, so that pages with no counter stay untouched. */
    for (size_t i = 0; i < counters->index_count; i++) {
        if (counters->by_site[i] != NULL)
            by_site[i] = counters->by_site[i];
    }

    void *old = (void *)counters->by_site;
    size_t old_size = counters->index_count * entry;

    atomic_signal_fence(memory_order_seq_cst);
    counters->by_site = by_site;
    atomic_signal_fence(memory_order_seq_cst);
    counters->site_count = blocks_are_counted ? 0 : count;
    counters->index_count = count;
    pages_release(old, old_size);
    return true;
}

static bool add_chunk(struct counters *counters)
{
    size_t size = counters->next_chunk_size;
    struct ledger_counters *chunk =
        load_relaxed(&shared.chunk_bytes) > CHUNK_BUDGET ? NULL : ledger_writer_append(size);

    if (chunk == NULL)
        return false;
    atomic_fetch_add(&shared.chunk_bytes, size);
    chunk->set = counters->number;
    ledger_writer_publish(&chunk->record,
                          blocks_are_counted ? LEDGER_SIZE_COUNTERS : LEDGER_COUNTERS);
    counters->next = (struct ledger_counter *)ROUND_UP((uintptr_t)(chunk + 1), COUNTER);
    atomic_signal_fence(memory_order_seq_cst);
    counters->left = ((uintptr_t)chunk + size - (uintptr_t)counters->next) / COUNTER;
    if (size < LARGEST_CHUNK)
        counters->next_chunk_size *= 2;
    return true;
}

/* Counters are taken into use in order, so a reader stops at one that a jump from a signal handler
 * left unused. Therefore the next is the same one until it has a site. */
void *counters_take(struct counters *counters)
{
    if (counters->left > 0 &&
        (blocks_are_counted ? ((struct ledger_size_counter *)counters->next)->key
                            : counters->next->site) != 0) {
        counters->left--;
        atomic_signal_fence(memory_order_seq_cst);
        counters->next++;
    }
    return counters->left > 0 || add_chunk(counters) ? counters->next : NULL;
}

NOINLINE void counters_count_unindexed(struct counters *counters, struct block block,
                                       bool allocated)
{
    uint32_t index = block.site - sites_first;

    if (block.site == 0 && ledger_writer_header->sample_bytes == 0)
        ledger_writer_count(LEDGER_UNKNOWN_FREES, 1);
    if (block.site < sites_first)
        return;

    struct ledger_site *site = sites_record(block.site);
    bool is_idle = counters->shared_counts < BUSY_COUNTS;
    struct ledger_counter *counter = NULL;

    counters->shared_counts += is_idle;
    if (is_idle || blocks_are_counted || !sites_is_busy(site) || !counters_index(counters, index) ||
        (counter = counters_take(counters)) == NULL) {
        if (!counters_add_pending(counters, count_in_site(site, block, allocated), allocated))
            counters_settle(counters);
        return;
    }
    store_release(&counter->site, block.site);
    atomic_signal_fence(memory_order_seq_cst);
    counters->by_site[index] = counter;
    if (!counters_count_in(counters, counter, block, allocated))
        counters_settle(counters);
}

void counters_count_slow(struct counters *counters, struct block block, bool allocated,
                         const void *address)
{
    if (!blocks_are_counted)
        counters_count_unindexed(counters, block, allocated);
    else if (allocated)
        blocks_count_allocation(counters, block, address, shadow_tick_of(address));
    else
        blocks_count_free(counters, block, address);
}
