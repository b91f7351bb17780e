/* The way into the tracker, for every wrapper and hook.
 *
 * One comparison of epochs sends a thread to the slow path for whatever it must catch up with: the
 * first call, a fork, an unload, the end of tracking. A thread with a tag, and any thread under a
 * limit or sampling, stays there; so none of those costs anything where it is not used. */
#ifndef NMT_PRELOAD_GATE_H
#define NMT_PRELOAD_GATE_H

#include "sys/lock.h"
#include "track/track.h"

enum gate_phase { GATE_NEW, GATE_STARTING, GATE_OPEN, GATE_ABORTING, GATE_CLOSED };

/* The kernel zeroes this page in a child, however it was forked. */
struct gate_process {
    alignas(CPU_PAGE) _Atomic uint64_t epoch; /* 0 unless open, and never 1 */
    _Atomic enum gate_phase phase;
    /* False in a child that ran no fork handlers: any lock may have been inherited held. */
    bool locks_are_sound;
    struct lock spawning; /* here, so that a child finds it free */
};

enum { GATE_MAX_TAGS = 32 };

struct gate_thread {
    uint64_t epoch_less_one; /* so that a new thread's zero matches no epoch */
    struct thread *state;
    struct sampler_stream samples;
    uint32_t life;   /* which process, in a line of forks, `state` belongs to */
    bool inside;     /* in the allocator or the tracker */
    bool is_exiting; /* its start routine is over, and its key destructors are running or done */
    uint32_t tag_depth;
    tag_id tags[GATE_MAX_TAGS]; /* here, so that they outlast a fork */
};

extern INTERNAL struct gate_process gate_process;
extern INTERNAL _Thread_local struct gate_thread gate_thread
    __attribute__((tls_model("initial-exec")));

struct thread *gate_enter_slow(void);

ALWAYS_INLINE void gate_set_inside(bool inside)
{
    atomic_signal_fence(memory_order_seq_cst);
    gate_thread.inside = inside;
    atomic_signal_fence(memory_order_seq_cst);
}

ALWAYS_INLINE bool gate_is_ready(void)
{
    return likely(gate_thread.epoch_less_one + 1 == load_relaxed(&gate_process.epoch) &&
                  !gate_thread.inside);
}

/* As gate_enter, where gate_is_ready. */
ALWAYS_INLINE struct thread *gate_enter_ready(void)
{
    gate_set_inside(true);
    return gate_thread.state;
}

/* Returns the thread's state, and the caller must then call gate_leave. On NULL, it must not, and
 * reports to gate_allocated_outside or gate_freeing_outside instead. Either way, the next allocator
 * has been found. */
ALWAYS_INLINE struct thread *gate_enter(void)
{
    return gate_is_ready() ? gate_enter_ready() : gate_enter_slow();
}

ALWAYS_INLINE void gate_leave(void)
{
    gate_set_inside(false);
}

static inline void gate_leave_fast_path(void)
{
    gate_thread.epoch_less_one = 0;
}

/* The calling thread's innermost tag. */
static inline tag_id gate_tag(void)
{
    uint32_t depth = gate_thread.tag_depth;

    return depth == 0 ? 0 : gate_thread.tags[(depth < GATE_MAX_TAGS ? depth : GATE_MAX_TAGS) - 1];
}

/* Enters, finds the site of the current stack, and leaves. The gate must be open. */
site_id gate_site(struct cpu_caller caller, enum ledger_kind kind, tag_id tag);

/* Both accept NULL, and return the block. */
void *gate_allocated_outside(void *block, size_t size);
void *gate_freeing_outside(void *block);

/* Starts tracking if this process has not tried yet. True if it is being tracked. */
bool gate_open(void);

/* Whether the ledger is open and the caller's own, which in a vfork child it is not. */
bool gate_is_own_process(void);

/* Stops counting. True for the one caller that stopped it. */
bool gate_close(void);

/* As gate_close, but other threads wait at the gate until shortly after gate_end_abort. While the
 * report is written they would otherwise go on allocating, or exit as if all were well. */
bool gate_begin_abort(void);
void gate_end_abort(void);

/* Makes every thread drop its guesses. */
void gate_forget_guesses(void);

/* Call with each block that the loader may be freeing. */
void gate_note_loader_free(const void *block);

/* For pthread_atfork: gives the child its ledger now, while it can still create a file. */
void gate_after_fork(void);

#endif
