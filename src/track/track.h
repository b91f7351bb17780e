/* Counts allocations and frees. `thread` is the calling thread's state, which it must not be using
 * already. Nothing here changes errno. */
#ifndef NMT_TRACK_TRACK_H
#define NMT_TRACK_TRACK_H

#include "track/threads.h"

/* Empties all tables for the ledger that has just been opened. False if it has no room at all. */
bool track_start(uint32_t depth);

/* Drops the tables that a forked child inherited, apart from the shadow map. */
void track_forget_parent(void);

/* Readies ledger space for a time when no system call can be made. */
void track_confine(void);

site_id track_site_slow(struct thread *thread, struct cpu_caller caller);

/* Notes a block without counting it. False if it stays untracked. `thread` may be NULL. */
bool track_put_slow(struct thread *thread, const void *address, struct block block);

/* The checking build compares each stack with libgcc's. */
void track_check(site_id site, struct cpu_caller caller);

/* Call after the real allocation. */
ALWAYS_INLINE void track_allocation(struct thread *thread, const void *address, size_t size,
                                    struct cpu_caller caller)
{
    struct block block = {predict(&thread->predictor, caller), size};

    if (unlikely(block.site == 0))
        block.site = track_site_slow(thread, caller);
#ifdef NMT_CHECK_STACKS
    track_check(block.site, caller);
#endif
    if (likely(shadow_put(address, block)) || track_put_slow(thread, address, block))
        counters_count(&thread->counters, block, true);
}

/* Call before the real free. */
ALWAYS_INLINE void track_free(struct thread *thread, const void *address)
{
    counters_count(&thread->counters, shadow_take(address), false);
}

/* For a thread that has no state, or is in the middle of using it. No stack is kept. */
void track_allocation_without_thread(const void *address, size_t size);
void track_free_without_thread(const void *address);

#endif
