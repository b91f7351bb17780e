/* The fast path: exact tracking with no tag and no limit, where entry_is_ready.
 *
 * The common case calls nothing but the allocator, so it saves few registers. Every other case
 * leaves by a tail call, to a function that does all that is left. */
#ifndef NMT_PRELOAD_EXACT_H
#define NMT_PRELOAD_EXACT_H

#include "preload/entry.h"
#include "preload/next.h"

/* The move of a realloc ends only now, when its block is in the shadow map. */
ALWAYS_INLINE void *exact_leave(void *block)
{
    track_end_move(entry_thread.state);
    entry_leave();
    return block;
}

/* Each leaves the tracker, and returns or frees the block. */
void *exact_finish_missed(void *block, size_t size, const struct guess *guess, uintptr_t stop,
                          struct cpu_caller caller);
void *exact_finish_put(void *block, size_t size, site_id site);
void *exact_finish_settle(void *block);
void exact_finish_free(void *block, size_t size, site_id site);
void exact_finish_free_settle(void *block);

/* Enters the tracker, before the real allocation, whose time hides the wait for the guess. */
ALWAYS_INLINE const struct guess *exact_begin(struct cpu_caller caller)
{
    return predict_first(&entry_enter_ready()->predictor, caller);
}

/* Counts the block, which may be NULL, leaves the tracker, and returns the block. */
ALWAYS_INLINE void *exact_finish(void *block, size_t size, const struct guess *guess,
                                 struct cpu_caller caller)
{
    if (likely(block != NULL)) {
        shadow_cell *cell = shadow_cell_of(block);

        /* The cell is often a cache miss, which checking the stack can hide. */
        __builtin_prefetch((const void *)cell, 1);

        uintptr_t stop = identify_try(guess, caller);

        if (unlikely(stop != STEPS_DONE))
            return exact_finish_missed(block, size, guess, stop, caller);

        struct thread *thread = entry_thread.state;
        struct block record = {
            identify_checked(predict_note(&thread->predictor, guess->answer), caller), 0, size};
        struct ledger_counter *counter = counters_find(&thread->counters, record.site);

        if (unlikely(counter == NULL || !shadow_put_in(cell, block, record)))
            return exact_finish_put(block, size, record.site);
        if (!counters_count_in(&thread->counters, counter, record, true))
            return exact_finish_settle(block);
    }
    return exact_leave(block);
}

void exact_free_inside(void *block);

/* Only glibc's free is known to call nothing that we watch. */
ALWAYS_INLINE void exact_leave_and_free(void *block)
{
    if (likely(next.is_libc)) {
        entry_leave();
        next.free(block);
    } else {
        exact_free_inside(block);
    }
}

ALWAYS_INLINE void exact_free(void *block)
{
    struct counters *counters = &entry_enter_ready()->counters;

    /* The allocator's miss on the block's header can overlap with ours on its cell. */
    __builtin_prefetch((const char *)block - sizeof(size_t), 1);

    struct block record = shadow_take(block);
    struct ledger_counter *counter = counters_find(counters, record.site);

    if (unlikely(counter == NULL))
        exact_finish_free(block, record.size, record.site);
    else if (!counters_count_in(counters, counter, record, false))
        exact_finish_free_settle(block);
    else
        exact_leave_and_free(block);
}

#endif
