#include "track/arenas.h"

#include "sys/hash.h"
#include "sys/lock.h"
#include "sys/recycler.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"
#include "track/small_blocks.h"

enum { FIRST_CAPACITY = 16 };

struct entry {
    const void *address; /* NULL if empty */
    struct block block;
};

struct nmt_arena {
    struct lock lock;
    _Atomic site_id owner; /* the sites_first of the process that the rest belongs to */
    _Atomic site_id claimant;
    tag_id tag;
    bool is_small; /* small_blocks.h has the blocks, so the lock and the rest are not used */
    size_t count, capacity;
    struct entry *entries; /* open addressing */
};

struct nmt_arena *arenas_create(tag_id tag)
{
    struct nmt_arena *arena = recycler_take(sizeof *arena);

    if (arena != NULL) {
        arena->owner = arena->claimant = sites_first;
        arena->tag = tag;
    }
    return arena;
}

struct nmt_arena *arenas_create_for_small_blocks(tag_id tag)
{
    struct nmt_arena *arena = small_blocks_start() ? arenas_create(tag) : NULL;

    if (arena != NULL)
        arena->is_small = true;
    return arena;
}

tag_id arenas_tag(const struct nmt_arena *arena)
{
    return arena->tag;
}

/* After a fork the lock may be held by a thread that is gone, and the table half changed. */
static inline void enter(struct nmt_arena *arena)
{
    if (arena->is_small)
        return;
    while (unlikely(load_acquire(&arena->owner) != sites_first)) {
        if (atomic_exchange(&arena->claimant, sites_first) == sites_first)
            continue;
        arena->lock = (struct lock){0};
        arena->count = arena->capacity = 0;
        arena->entries = NULL;
        store_release(&arena->owner, sites_first);
    }
    if (!sys_never_had_threads())
        lock_take(&arena->lock);
}

static void leave(struct nmt_arena *arena)
{
    if (load_relaxed(&arena->lock.state) != 0)
        lock_give(&arena->lock);
}

/* Neighbours come and go together, so a few of them share their part of the table. */
static size_t home(const struct nmt_arena *arena, const void *block)
{
    enum { NEIGHBOURHOOD = 256, ALIGNMENT = 16, USUAL_SIZE = 64 };
    uintptr_t address = (uintptr_t)block;
    uintptr_t within = address % NEIGHBOURHOOD;

    return ((hash_spread(address - within + within % ALIGNMENT) >> 32) + within / USUAL_SIZE) &
           (arena->capacity - 1);
}

static struct entry *find(const struct nmt_arena *arena, const void *address)
{
    size_t i = home(arena, address);

    while (arena->entries[i].address != NULL && arena->entries[i].address != address)
        i = (i + 1) & (arena->capacity - 1);
    return &arena->entries[i];
}

static bool grow(struct nmt_arena *arena)
{
    struct entry *old = arena->entries;
    size_t old_capacity = arena->capacity;
    size_t capacity = old == NULL ? FIRST_CAPACITY : old_capacity * 2;
    struct entry *entries = recycler_take(capacity * sizeof *entries);

    if (entries == NULL)
        return false;
    arena->entries = entries;
    arena->capacity = capacity;
    for (size_t i = 0; old != NULL && i < old_capacity; i++) {
        if (old[i].address != NULL)
            *find(arena, old[i].address) = old[i];
    }
    recycler_give(old, old_capacity * sizeof *old);
    return true;
}

static void count(struct ledger_pair *pair, struct block block)
{
    uint64_t blocks = (uint64_t)block.extra_weight + 1;

    if (sys_never_had_threads())
        cpu_add_own_pair(pair, block.size * blocks, blocks);
    else
        cpu_add_pair(pair, block.size * blocks, blocks);
}

static void count_free(struct block block)
{
    count(&sites_record(block.site)->freed, block);
}

/* Gives `old` the block that was there, if any. False if memory ran out. */
static bool put(struct nmt_arena *arena, const void *address, struct block block, struct block *old)
{
    if (arena->is_small)
        return small_blocks_put(address, block, old);
    if (arena->count >= arena->capacity / 8 * 5 && !grow(arena))
        return false;

    struct entry *entry = find(arena, address);

    if (entry->address == NULL)
        arena->count++;
    else
        *old = entry->block;
    *entry = (struct entry){address, block};
    return true;
}

bool arenas_allocated(struct nmt_arena *arena, const void *address, struct block block)
{
    struct block old = {0};

    enter(arena);

    /* The catch-all site is the heap's. */
    bool is_put = block.site != sites_first && put(arena, address, block, &old);

    if (old.site != 0)
        count_free(old);
    if (is_put)
        count(&sites_record(block.site)->allocated, block);
    else
        ledger_writer_count(LEDGER_DROPPED_ARENA_BLOCKS, 1);
    leave(arena);
    return is_put && old.site == 0;
}

/* Moves later entries back, so that no search ends at the hole. */
static void remove_at(struct nmt_arena *arena, size_t hole)
{
    size_t mask = arena->capacity - 1;

    for (size_t i = (hole + 1) & mask; arena->entries[i].address != NULL; i = (i + 1) & mask) {
        if (((i - home(arena, arena->entries[i].address)) & mask) >= ((i - hole) & mask)) {
            arena->entries[hole] = arena->entries[i];
            hole = i;
        }
    }
    arena->entries[hole].address = NULL;
    arena->count--;
}

static struct block take(struct nmt_arena *arena, const void *address)
{
    if (arena->is_small)
        return small_blocks_take(address);
    enter(arena);

    struct entry *entry = arena->count == 0 ? NULL : find(arena, address);
    struct block block = {0};

    if (entry != NULL && entry->address != NULL) {
        block = entry->block;
        remove_at(arena, (size_t)(entry - arena->entries));
    }
    leave(arena);
    return block;
}

bool arenas_freed(struct nmt_arena *arena, const void *address)
{
    struct block block = take(arena, address);

    if (block.site != 0)
        count_free(block);
    return block.site != 0;
}

struct block arenas_take_back(struct nmt_arena *arena, const void *address)
{
    struct block block = take(arena, address);
    uint64_t blocks = (uint64_t)block.extra_weight + 1;

    if (block.site != 0)
        cpu_add_pair(&sites_record(block.site)->allocated, -block.size * blocks, -blocks);
    return block;
}

void arenas_reset(struct nmt_arena *arena)
{
    enter(arena);
    for (size_t i = 0; i < arena->capacity; i++) {
        if (arena->entries[i].address != NULL)
            count_free(arena->entries[i].block);
    }
    recycler_give(arena->entries, arena->capacity * sizeof *arena->entries);
    arena->entries = NULL;
    arena->count = arena->capacity = 0;
    leave(arena);
}

void arenas_destroy(struct nmt_arena *arena)
{
    arenas_reset(arena);
    recycler_give(arena, sizeof *arena);
}

void arenas_abandon(struct nmt_arena *arena)
{
    if (arena->is_small)
        small_blocks_release(0, UINT64_C(1) << CPU_ADDRESS_BITS);
    enter(arena);
    recycler_give(arena->entries, arena->capacity * sizeof *arena->entries);
    recycler_give(arena, sizeof *arena);
}
