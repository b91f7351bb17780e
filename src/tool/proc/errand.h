/* Has a thread of another process call functions, and then go on as it was. For a visitor of
 * stop.h.
 *
 * Each call returns into a signal frame that holds the thread's own state. So if nmt dies, or stops
 * waiting, the thread finishes the call and restores itself. While nmt lives it catches that return
 * and does the restoring, since a real return would make the kernel forget a sleep's deadline. */
#ifndef NMT_PROC_ERRAND_H
#define NMT_PROC_ERRAND_H

#include "proc/peek.h"
#include "proc/stop.h"

enum {
    ERRAND_TEXT = 4200,
    ERRAND_FRAME_BYTES = ERRAND_TEXT + ARCH_VECTOR_WORDS * ARCH_WORD + ARCH_SMALLEST_PAGE,
    ERRAND_STACK_BYTES = ERRAND_FRAME_BYTES + (40 << 10), /* with the room for the calls */
};

struct errand {
    /* Set by the caller, with the rest zeroed. */
    int pid;
    struct stop_thread *thread; /* that was interrupted, and has no signal */
    uint64_t deadline_ns;
    uint64_t first_lock; /* a call that is late, and still waits for this lock, is given up */
    /* Set `return_code` to unused room in the process's code, and `descriptor` to -1. */
    struct arch_errand call;

    uint64_t text; /* the address of ERRAND_TEXT bytes for the caller to fill */
    struct arch_thread own;
    uint64_t signal_mask, vectors[ARCH_VECTOR_WORDS];
    size_t vector_count;
    bool is_away, has_failed;
};

/* errand_end must follow, whatever the result. `errno_location` is libc's function. */
bool errand_begin(struct errand *errand, struct peek *peek, uint64_t errno_location,
                  struct error *error);

/* Then closes `call.descriptor`, if one has been set. After a failure no more calls can be made. */
bool errand_call(struct errand *errand, uint64_t function, const uint64_t arguments[3],
                 uint64_t *result, struct error *error);

void errand_end(struct errand *errand);

#endif
