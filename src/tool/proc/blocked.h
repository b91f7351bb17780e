/* The system calls in which another process's threads are blocked, and what a stop does to them.
 *
 * The kernel resumes most calls. Some, such as epoll_wait, it fails with EINTR; those are made
 * again, with what is left of their timeout if the scheduler tells how long they have waited. One
 * that has moved a part of its data returns that count, and nothing can hide it. */
#ifndef NMT_PROC_BLOCKED_H
#define NMT_PROC_BLOCKED_H

#include "base/spans.h"
#include "proc/arch.h"

enum { BLOCKED_STACK_BYTES = 16 /* below the red zone, where a timeout may be put */ };

/* The caller frees the items. */
struct blocked_waits {
    int pid;
    struct span libc;
    struct blocked_wait *items;
    size_t count, capacity;
};

/* Before a stop of one thread, or of all for 0. The calling thread may change processors. */
struct blocked_waits blocked_find_waits(int pid, int tid);

/* Where a thread that is not held waits in a call; zeros if it does not. */
struct blocked_place {
    uint64_t stack_pointer, pc;
};

struct blocked_place blocked_place_of(int tid);

/* Where calls are hidden (arch.h): puts a thread back before a call that the stop has failed, and
 * returns whether it did. A thread that has just come back from a signal handler looks the same, so
 * it must have been at `place` since it was seized, after which no handler starts unseen. */
bool blocked_rewind(struct blocked_place place, int tid, struct arch_thread *thread);

/* For a thread that has just been held, which took that many stops. Both change `thread` as they
 * change the real registers. */
void blocked_go_on(const struct blocked_waits *waits, int tid, unsigned stops,
                   struct arch_thread *thread);

/* Whether a held thread was waiting in its call, and will go back to that. */
bool blocked_was_waiting(const struct arch_system_call *call);

/* Whether a thread that is not held waits in a call that a stop could cut short. */
bool blocked_is_fragile(int tid);

#endif
