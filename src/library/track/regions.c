#include "track/regions.h"

#include "sys/lock.h"
#include "sys/recycler.h"
#include "sys/treap.h"
#include "track/ledger_writer.h"

#include <string.h>

enum { FIRST_CHUNK = 512, LARGEST_CHUNK = 16 << 10 };

/* The truth is private, and the ledger has a copy: a forked child needs the regions as they were,
 * and its parent's ledger goes on changing. */
struct region {
    struct treap_node node;
    uint64_t serial;
    site_id site;
    uint32_t flags;
    struct ledger_region *slot; /* NULL if the ledger had no room */
};

static _Atomic uint64_t last_serial;

static struct {
    struct lock lock;
    struct treap_node *root;
    struct treap_node *spare; /* linked through `left`; they keep their slots */
    struct ledger_region *next_slot;
    size_t slots_left;
    size_t chunk_size;
} regions;

uint64_t regions_serial(void)
{
    return atomic_fetch_add(&last_serial, 1) + 1;
}

static uint64_t begin_change(void)
{
    uint64_t mask = lock_take_masked(&regions.lock);

    atomic_fetch_add(&ledger_writer_header->region_sequence, 1);
    return mask;
}

static void end_change(uint64_t mask)
{
    atomic_fetch_add(&ledger_writer_header->region_sequence, 1);
    lock_give_masked(&regions.lock, mask);
}

static struct ledger_region *take_slot(void)
{
    if (regions.slots_left == 0) {
        size_t size = regions.chunk_size == 0 ? FIRST_CHUNK : regions.chunk_size;
        struct ledger_regions *chunk = ledger_writer_append(size);

        if (chunk == NULL)
            return NULL;
        ledger_writer_publish(&chunk->record, LEDGER_REGIONS);
        regions.next_slot = chunk->slots;
        regions.slots_left = (size - sizeof *chunk) / sizeof *chunk->slots;
        regions.chunk_size = size < LARGEST_CHUNK ? size * 2 : size;
    }
    regions.slots_left--;
    return regions.next_slot++;
}

/* The end goes last, since it is what marks a slot as used. */
static void publish(struct region *region)
{
    if (region->slot == NULL && (region->slot = take_slot()) == NULL) {
        ledger_writer_count(LEDGER_DROPPED_REGIONS, 1);
        return;
    }
    /* Whoever sees any of this also sees the odd sequence, and that the slot was freed before. */
    atomic_thread_fence(memory_order_release);
    store_relaxed(&region->slot->start, region->node.start);
    store_relaxed(&region->slot->serial, region->serial);
    store_relaxed(&region->slot->site, region->site);
    store_relaxed(&region->slot->flags, region->flags);
    store_release(&region->slot->end, region->node.end);
}

static struct region *region_from(uintptr_t address)
{
    return (struct region *)treap_from(regions.root, address);
}

static void add(struct range range, const struct region *like)
{
    struct region *region = (struct region *)regions.spare;

    if (region != NULL) {
        regions.spare = region->node.left;
    } else if ((region = pages_take(&recycler_pool, sizeof *region)) == NULL) {
        ledger_writer_count(LEDGER_DROPPED_REGIONS, 1);
        return;
    }
    *region = (struct region){{.start = range.start, .end = range.end},
                              like->serial,
                              like->site,
                              like->flags,
                              region->slot};
    treap_insert(&regions.root, &region->node);
    publish(region);
}

static void discard(struct region *region)
{
    if (region->slot != NULL)
        store_release(&region->slot->end, 0);
    treap_remove(&regions.root, &region->node);
    region->node.left = regions.spare;
    regions.spare = &region->node;
}

/* Afterwards no region crosses the address. */
static void split(uintptr_t address)
{
    struct region *region = region_from(address);

    if (region == NULL || region->node.start >= address)
        return;

    struct range upper = {address, region->node.end};

    region->node.end = address;
    add(upper, region);
    publish(region);
}

static void join(uintptr_t address)
{
    struct region *lower = region_from(address - 1);
    struct region *upper = region_from(address);

    if (lower == NULL || upper == NULL || lower->node.end != address ||
        upper->node.start != address || lower->serial != upper->serial ||
        lower->flags != upper->flags)
        return;
    lower->node.end = upper->node.end;
    publish(lower);
    discard(upper);
}

static void cut(struct range range, uint64_t serial)
{
    split(range.start);
    split(range.end);
    for (uintptr_t at = range.start;;) {
        struct region *region = region_from(at);

        if (region == NULL || region->node.start >= range.end)
            break;
        at = region->node.end;
        if (region->serial < serial)
            discard(region);
    }
    join(range.start);
    join(range.end);
}

void regions_map(struct range range, site_id site, uint32_t flags, size_t guard)
{
    uint64_t mask = begin_change();
    struct region like = {.serial = regions_serial(), .site = site, .flags = flags};

    cut(range, like.serial);
    add((struct range){range.start + guard, range.end}, &like);
    like.flags &= ~(uint32_t)LEDGER_REGION_COMMITTED;
    if (guard != 0)
        add((struct range){range.start, range.start + guard}, &like);
    end_change(mask);
}

void regions_unmap(struct range range, uint64_t serial)
{
    uint64_t mask = begin_change();

    cut(range, serial);
    end_change(mask);
}

/* The lowest of the touching regions that one call mapped. */
static struct region *first_piece(struct region *region)
{
    for (;;) {
        struct region *lower = region_from(region->node.start - 1);

        if (lower == region || lower->serial != region->serial)
            return region;
        region = lower;
    }
}

static void mark_pieces(struct region *region, uint32_t flags)
{
    const uint32_t gone = LEDGER_REGION_THREAD_ENDED | LEDGER_REGION_THREAD_DETACHED;

    for (uint64_t serial = region->serial; region != NULL && region->serial == serial;) {
        uintptr_t end = region->node.end;

        region->flags |= flags;
        if ((region->flags & gone) == gone)
            discard(region);
        else
            publish(region);
        region = region_from(end);
    }
}

void regions_mark_stack(uintptr_t address, uint32_t flags, uint64_t serial)
{
    uint64_t mask = begin_change();
    struct region *region = region_from(address);

    if (region != NULL && region->node.start <= address && region->serial < serial &&
        (region->flags & LEDGER_REGION_STACK))
        mark_pieces(first_piece(region), flags);
    end_change(mask);
}

void regions_protect(struct range range, bool committed)
{
    uint64_t mask = begin_change();

    split(range.start);
    split(range.end);
    for (uintptr_t at = range.start;;) {
        struct region *region = region_from(at);

        if (region == NULL || region->node.start >= range.end)
            break;
        at = region->node.end;
        region->flags &= ~(uint32_t)LEDGER_REGION_COMMITTED;
        region->flags |= committed ? LEDGER_REGION_COMMITTED : 0;
        publish(region);
        join(region->node.start);
    }
    join(range.end);
    end_change(mask);
}

bool regions_flags_at(uintptr_t address, uint32_t *flags)
{
    uint64_t mask = lock_take_masked(&regions.lock);
    const struct region *region = region_from(address);
    bool found = region != NULL && region->node.start <= address;

    if (found)
        *flags = region->flags;
    lock_give_masked(&regions.lock, mask);
    return found;
}

void regions_forget(void)
{
    regions.root = NULL;
}

void regions_start(void)
{
    bool was_changing = load_relaxed(&regions.lock.state) != 0;
    struct treap_node *root = was_changing ? NULL : regions.root;

    memset(&regions, 0, sizeof regions);
    regions.root = root;
    if (was_changing)
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_LOST_INHERITED_REGIONS);
    for (struct region *region = region_from(0); region != NULL;
         region = region_from(region->node.end)) {
        region->site = 0;
        region->flags |= LEDGER_REGION_INHERITED;
        region->slot = NULL;
        publish(region);
    }
}
