/* Counts allocations and frees. `thread` is the calling thread's state, which it must not be using
 * already. Nothing here changes errno. */
#ifndef NMT_TRACK_TRACK_H
#define NMT_TRACK_TRACK_H

#include "format/limit_rules.h"
#include "track/sampler.h"
#include "track/threads.h"

/* Empties all tables for the ledger that has just been opened. False if it has no room at all. The
 * rules must stay where they are. */
bool track_start(struct walk_extent extent, const struct limit_rules *rules);

/* Drops the tables that a forked child inherited, apart from the shadow map and the regions. */
void track_forget_parent(void);

/* Readies ledger space for a time when no system call can be made. */
void track_confine(void);

/* The site of the current stack; sites_first if it does not fit. */
site_id track_site(struct thread *thread, struct cpu_caller caller, enum ledger_kind kind,
                   tag_id tag);

/* For a stack that predict has just missed. */
site_id track_learn_site(struct thread *thread, struct cpu_caller caller);

/* Notes a block without counting it. False if it stays untracked. `thread` may be NULL. */
bool track_put_slow(struct thread *thread, const void *address, struct block block);

/* The checking build compares each stack with libgcc's. */
void track_check(site_id site, struct cpu_caller caller);

/* The untagged heap site of the current stack. */
ALWAYS_INLINE site_id track_plain_site(struct thread *thread, struct cpu_caller caller)
{
    site_id site = predict(&thread->predictor, caller);

    if (unlikely(site == 0))
        site = track_learn_site(thread, caller);
#ifdef NMT_CHECK_STACKS
    track_check(site, caller);
#endif
    return site;
}

/* Notes and counts a block, after the real allocation. False if it stays untracked. */
ALWAYS_INLINE bool track_put(struct thread *thread, shadow_cell *cell, const void *address,
                             struct block block)
{
    if (unlikely(!shadow_put_in(cell, address, block)) && !track_put_slow(thread, address, block))
        return false;
    counters_count(&thread->counters, block, true);
    return true;
}

/* The fast path, for where there is neither a tag nor a limit. */
ALWAYS_INLINE void track_allocation(struct thread *thread, const void *address, size_t size,
                                    struct cpu_caller caller)
{
    shadow_cell *cell = shadow_cell_of(address);

    /* The cell is often a cache miss, which checking the stack can hide. */
    __builtin_prefetch((const void *)cell, 1);
    track_put(thread, cell, address,
              (struct block){.site = track_plain_site(thread, caller), .size = size});
}

/* Call either before the real free; the first only where there is no limit. */
ALWAYS_INLINE void track_free(struct thread *thread, const void *address)
{
    /* The allocator's miss on the block's header can overlap with ours on its cell. */
    __builtin_prefetch((const char *)address - sizeof(size_t), 1);
    counters_count(&thread->counters, shadow_take(address), false);
}

void track_free_slow(struct thread *thread, const void *address);

/* Counts the free of a block that was at `address` and has been taken. `thread` may be NULL. */
void track_count_free(struct thread *thread, const void *address, struct block block);

/* As track_put, for a block that the sampler has taken, if there is one. */
bool track_put_weighed(struct thread *thread, const void *address, struct block block);

/* Takes the record of a block that is about to be reallocated, if it is not NULL. Until the move
 * ends, a leak scan knows that the thread holds it. */
ALWAYS_INLINE struct block track_begin_move(struct thread *thread, const void *address)
{
    if (address == NULL)
        return (struct block){0};
    store_relaxed(&thread->shown.moving_size, shadow_peek_size(address));
    store_release(&thread->shown.moving, (uintptr_t)address);
    atomic_signal_fence(memory_order_seq_cst);
    return shadow_take(address);
}

ALWAYS_INLINE void track_end_move(struct thread *thread)
{
    store_release(&thread->shown.moving, 0);
}

/* For a thread that has no state, or is in the middle of using it. No stack is kept. */
void track_allocation_without_thread(const void *address, size_t size);
void track_free_without_thread(const void *address);

#endif
