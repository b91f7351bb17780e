/* What each thread tracks with. A new thread takes over the state of one that has ended.
 *
 * Nothing is given back when a thread ends. A key destructor would come too early: the last round
 * of destructors, and libc after it, still allocate and free. */
#ifndef NMT_TRACK_THREADS_H
#define NMT_TRACK_THREADS_H

#include "track/chains.h"
#include "track/counters.h"
#include "track/retrace.h"
#include "unwind/predict.h"

#include <pthread.h>

struct thread {
    struct counters counters;
    struct remote_layout_thread shown;
    struct predictor predictor;
    struct chain_memory *chains;
    site_id last_quiet; /* the last site that it met and that was not busy */
    uint64_t epoch;     /* the process's, when the predictor was last known to be good */
    _Atomic uintptr_t owner_pointer;
    /* Under a seccomp filter, nobody may ask whether the owner has ended. So it holds this robust
     * mutex, which the kernel marks when it does. */
    pthread_mutex_t alive;
    _Atomic bool holds_alive;
    struct thread *older;
    struct retracer retracer;

    /* Scratch space, in the order in which a thread is likely to need it. */
    struct route route;
    struct walk walk;
    char path[LEDGER_MAX_TEXT];
};

/* A state for the calling thread, which must not have one. NULL if memory ran out. */
struct thread *threads_attach(void);

/* Drops the calling thread's hints, since the same addresses may now be other code. */
void threads_forget_stacks(struct thread *thread);

/* Makes the calling thread's state fit for use after a call that never returned. */
void threads_repair(struct thread *thread);

/* For remote_layout.newest_thread. */
uintptr_t threads_list_address(void);

/* Forgets all states, for a new ledger. */
void threads_reset(void);

#endif
