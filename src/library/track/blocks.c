#include "track/blocks_count.h"

#include "format/cohorts.h"
#include "sys/hash.h"

#include <string.h>

enum { FIRST_SLOTS = 32, FIRST_COHORTS = 3 };

bool blocks_are_counted;

static uint64_t began_ns;

void blocks_start(void)
{
    blocks_are_counted = ledger_writer_header->flags & LEDGER_BLOCKS;
    if (!blocks_are_counted)
        return;
    began_ns = ticks_start();
    ledger_writer_gauge(LEDGER_BLOCKS_BEGAN_NS, began_ns);
}

/* Entering a time namespace can set the clock back. */
static uint64_t note_time(uint64_t now_ns)
{
    uint64_t latest = load_relaxed(&ledger_writer_header->gauges[LEDGER_BLOCKS_ELAPSED_NS]);

    if (now_ns > began_ns + latest)
        ledger_writer_gauge(LEDGER_BLOCKS_ELAPSED_NS, latest = now_ns - began_ns);
    return latest;
}

void blocks_finish(void)
{
    if (blocks_are_counted)
        note_time(ticks_now_ns());
}

void blocks_renew_tick(struct blocks *blocks, uint64_t now_ns)
{
    blocks->tick = ledger_tick_at(note_time(now_ns));
    blocks->tick_end_ns = began_ns + ledger_tick_start(blocks->tick + 1U);
}

ALWAYS_INLINE struct ledger_size_counter **slot_of(struct ledger_size_counter **slots,
                                                   uint32_t slot_count, uint32_t key)
{
    for (size_t i = hash_spread(key) >> 32;; i++) {
        struct ledger_size_counter **slot = &slots[i & (slot_count - 1)];

        if (*slot == NULL || likely(load_relaxed(&(*slot)->key) % LEDGER_KEY_LOST_AGES == key))
            return slot;
    }
}

/* A signal handler may jump away at any point, so the count of slots never passes the real one. */
static bool grow(struct blocks *blocks)
{
    const size_t entry = sizeof(struct ledger_size_counter *);
    uint32_t old_count = blocks->slot_count, count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
    struct ledger_size_counter **old = blocks->slots;
    struct ledger_size_counter **slots = pages_take(&pages_tables, count * entry);

    if (slots == NULL)
        return false;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i] != NULL)
            *slot_of(slots, count, old[i]->key % LEDGER_KEY_LOST_AGES) = old[i];
    }
    blocks->slot_count = 0;
    atomic_signal_fence(memory_order_seq_cst);
    blocks->slots = slots;
    atomic_signal_fence(memory_order_seq_cst);
    blocks->slot_count = count;
    pages_release((void *)old, old_count * entry);
    return true;
}

static struct ledger_size_counter *add_counter(struct counters *counters, uint32_t key)
{
    struct ledger_size_counter *counter = counters_take(counters);

    if (counter != NULL)
        store_release(&counter->key, key);
    return counter;
}

static NOINLINE struct ledger_size_counter *add_to_slots(struct counters *counters, uint32_t key)
{
    struct blocks *blocks = &counters->blocks;

    if (blocks->slot_count == 0)
        blocks->used = 0;
    if (blocks->used >= blocks->slot_count / 2 && !grow(blocks))
        return NULL;

    struct ledger_size_counter *counter = add_counter(counters, key);

    blocks->used += counter != NULL;
    return *slot_of(blocks->slots, blocks->slot_count, key) = counter;
}

struct ledger_size_counter *blocks_find_counter(struct counters *counters, uint32_t key)
{
    struct blocks *blocks = &counters->blocks;
    site_id site = key % LEDGER_MAX_SITES;
    uint32_t index = site - sites_first;

    if (site < sites_first)
        return NULL;
    if ((index < counters->index_count || counters_index(counters, index)) &&
        counters->by_site[index] == NULL)
        return (void *)(counters->by_site[index] = (void *)add_counter(counters, key));

    struct ledger_size_counter *counter =
        likely(blocks->slot_count != 0) ? *slot_of(blocks->slots, blocks->slot_count, key) : NULL;

    return likely(counter != NULL) ? counter : add_to_slots(counters, key);
}

static struct ledger_cohorts *cohorts_of(const struct ledger_size_counter *counter)
{
    uint32_t offset = load_relaxed(&counter->cohorts);

    return offset == 0 ? NULL : ledger_writer_at(offset);
}

/* The outgrown record stays where it is, unused. */
static struct ledger_cohorts *enlarge(struct ledger_size_counter *counter,
                                      const struct ledger_cohorts *old)
{
    struct ledger_cohorts *cohorts =
        ledger_writer_append(old == NULL ? sizeof *old + FIRST_COHORTS * sizeof *old->items
                                         : 4 * (size_t)old->record.size);

    if (cohorts == NULL)
        return NULL;
    if (old != NULL)
        memcpy(cohorts->items, old->items, (cohorts->count = old->count) * sizeof *old->items);
    ledger_writer_publish(&cohorts->record, LEDGER_COHORTS);
    store_release(&counter->cohorts, ledger_writer_offset_of(cohorts));
    return cohorts;
}

void blocks_add_to_cohort(struct ledger_size_counter *counter, struct ledger_cohort more)
{
    struct ledger_cohorts *cohorts = cohorts_of(counter);
    uint16_t now = (uint16_t)load_relaxed(&counter->temporary_and_tick);

    if (load_relaxed(&counter->key) & LEDGER_KEY_LOST_AGES)
        return;
    /* An odd sequence is that of a thread which jumped away in the midst of a change. */
    if (cohorts != NULL && load_relaxed(&cohorts->sequence) % 2 == 0 &&
        cohorts_add(cohorts, more, now))
        return;
    if ((cohorts != NULL && cohorts->sequence % 2 != 0) ||
        (cohorts = enlarge(counter, cohorts)) == NULL || !cohorts_add(cohorts, more, now))
        counter->key |= LEDGER_KEY_LOST_AGES;
}

void blocks_advance(struct ledger_size_counter *counter, uint16_t tick)
{
    uint64_t word = load_relaxed(&counter->temporary_and_tick);
    const struct ledger_cohorts *cohorts = cohorts_of(counter);
    struct ledger_cohort rest = {counter->allocated.bytes - counter->freed.bytes,
                                 (uint32_t)(counter->allocated.blocks - counter->freed.blocks),
                                 (uint16_t)word, (uint16_t)word};

    for (size_t i = 0, count = cohorts != NULL ? cohorts->count : 0; i < count; i++) {
        rest.bytes -= cohorts->items[i].bytes;
        rest.blocks -= cohorts->items[i].blocks;
    }
    if (rest.bytes != 0 || rest.blocks != 0)
        blocks_add_to_cohort(counter, rest);
    store_release(&counter->temporary_and_tick, word - (uint16_t)word + tick);
}

void blocks_begin_move(struct blocks *blocks, const void *address)
{
    if (shadow_has(address)) {
        blocks->moving = address;
        blocks->moving_tick = *shadow_tick_of(address);
    }
}
