/* The way into the tracker, for every wrapper and hook.
 *
 * One comparison of epochs sends a thread to the slow path for whatever it must catch up with: the
 * first call, a fork, an unload, the end of tracking. A thread with a tag, and any thread under a
 * limit, sampling, a scan at exit, a sanitizer or a language's runtime, stays there; so none of
 * those costs anything where it is not used. */
#ifndef NMT_PRELOAD_ENTRY_H
#define NMT_PRELOAD_ENTRY_H

#include "sys/lock.h"
#include "track/track.h"

enum entry_phase { ENTRY_NEW, ENTRY_STARTING, ENTRY_OPEN, ENTRY_ABORTING, ENTRY_CLOSED };

/* The kernel zeroes this page in a child, however it was forked. */
struct entry_process {
    alignas(CPU_LARGEST_PAGE) _Atomic uint64_t epoch; /* 0 unless open, and never 1 */
    _Atomic enum entry_phase phase;
    /* False in a child that ran no fork handlers: any lock may have been inherited held. */
    bool locks_are_sound;
    struct lock spawning; /* here, so that a child finds it free */
    _Atomic int signals_sent;
};

enum { ENTRY_MAX_TAGS = 32 };

struct entry_thread {
    uint64_t epoch_less_one; /* so that a new thread's zero matches no epoch */
    struct thread *state;
    struct sampler_stream samples, pool_samples; /* of the heap, and of Python's objects */
    uint32_t life;   /* which process, in a line of forks, `state` belongs to */
    bool inside;     /* in the allocator or the tracker */
    bool is_exiting; /* its start routine is over, and its key destructors are running or done */
    bool has_nested; /* has allocated while it was inside */
    bool is_forking; /* in a fork whose child the parent will count */
    int errno_before_fork;
    uint32_t tag_depth;
    tag_id tags[ENTRY_MAX_TAGS]; /* here, so that they outlast a fork */
};

extern INTERNAL struct entry_process entry_process;
/* From an attach to its detach; see format/attach.h. */
extern INTERNAL _Atomic bool entry_is_wanted;
extern INTERNAL _Thread_local struct entry_thread entry_thread
    __attribute__((tls_model("initial-exec")));

struct thread *entry_enter_slow(void);

ALWAYS_INLINE void entry_set_inside(bool inside)
{
    atomic_signal_fence(memory_order_seq_cst);
    entry_thread.inside = inside;
    atomic_signal_fence(memory_order_seq_cst);
}

ALWAYS_INLINE bool entry_is_ready(void)
{
    return likely(entry_thread.epoch_less_one + 1 == load_relaxed(&entry_process.epoch) &&
                  !entry_thread.inside);
}

/* As entry_enter, where entry_is_ready. */
ALWAYS_INLINE struct thread *entry_enter_ready(void)
{
    entry_set_inside(true);
    return entry_thread.state;
}

/* Returns the thread's state, and the caller must then call entry_leave. On NULL, it must not, and
 * reports to entry_allocated_outside or entry_freeing_outside instead. Either way, the next
 * allocator has been found. */
ALWAYS_INLINE struct thread *entry_enter(void)
{
    return entry_is_ready() ? entry_enter_ready() : entry_enter_slow();
}

ALWAYS_INLINE void entry_leave(void)
{
    entry_set_inside(false);
}

static inline void entry_leave_fast_path(void)
{
    entry_thread.epoch_less_one = 0;
}

/* The calling thread's innermost tag. */
static inline tag_id entry_tag(void)
{
    uint32_t depth = entry_thread.tag_depth;

    return depth == 0 ? 0
                      : entry_thread.tags[(depth < ENTRY_MAX_TAGS ? depth : ENTRY_MAX_TAGS) - 1];
}

/* A tag of 0 repeats the innermost. */
void entry_push_tag(tag_id tag);
void entry_pop_tag(void);

/* The calling thread's state, without entering; NULL if it has none in this process yet. */
struct thread *entry_state(void);

/* Enters, finds the site of the current stack, and leaves. Tracking must be on. */
site_id entry_site(struct cpu_caller caller, enum ledger_kind kind, tag_id tag);

/* Both accept NULL, and return the block. */
void *entry_allocated_outside(void *block, size_t size);
void *entry_freeing_outside(void *block);

/* Starts tracking if this process has not tried yet. True if it is being tracked. */
bool entry_open(void);

/* Starts tracking anew, for `nmt attach`. Until then, entry_open does not. */
bool entry_attach(void);

/* Whether the ledger is open and the caller's own, which in a vfork child it is not. */
bool entry_is_own_process(void);

/* Stops counting. True for the one caller that stopped it. */
bool entry_close(void);

/* As entry_close, but other threads wait at the entry until shortly after entry_end_abort. While
 * the report is written they would otherwise go on allocating, or exit as if all were well. */
bool entry_begin_abort(void);
void entry_end_abort(void);

/* Makes every thread drop its guesses. */
void entry_forget_guesses(void);

/* Call with each block that the loader may be freeing. */
void entry_note_loader_free(const void *block);

/* In a child that has no ledger yet, these count in its parent's. */
void entry_count_children(int change);
void entry_count_untracked_children(int change);

/* For pthread_atfork. The parent counts the child, and the child gets its ledger now, while it can
 * still create a file. */
void entry_before_fork(void);
void entry_after_fork_in_parent(void);
void entry_after_fork(void);

#endif
