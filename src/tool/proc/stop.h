/* Holds every thread of another process still, with ptrace.
 *
 * No signal is sent and none is lost, a process that was stopped stays stopped, and the kernel lets
 * the threads go if nmt dies. A call in which a thread is blocked goes on (blocked.h). */
#ifndef NMT_PROC_STOP_H
#define NMT_PROC_STOP_H

#include "base/error.h"
#include "proc/blocked.h"

enum stop_state {
    STOP_HELD,
    STOP_LATE, /* still in the kernel when its time was up: waiting for a disk, or in vfork */
    STOP_ENDED,
};

struct stop_thread {
    int tid;
    enum stop_state state;
    struct arch_thread registers; /* if it is held */
    bool is_suspended;            /* by SIGSTOP or the like */
    bool is_at_system_call;       /* on its way into one, or out */
    int signal;                   /* that it was about to take, or 0 */

    /* Private. */
    uint64_t deadline_ns;
    struct blocked_place place;
    bool has_stopped;
};

struct stop {
    int pid;
    struct stop_thread *threads; /* by id, with those that began meanwhile */
    size_t count, capacity;
};

/* Runs on a thread of its own. It should do only what needs the process still. */
typedef bool stop_visitor(const struct stop *stop, void *context, struct error *error);

/* Gives each thread `patience_ns` to stop, calls `visit`, and lets go. Sets `pause_ns` to
 * how long the first was held. Fails if `visit` does, if the process has ended, or if ptrace is not
 * allowed; the message then has the cause and the remedy. The process must not be our child. */
bool stop_visit(int pid, uint64_t patience_ns, stop_visitor *visit, void *context,
                uint64_t *pause_ns, struct error *error);

/* The same for one thread, while the others run on. Its system call is never hidden (arch.h). */
bool stop_visit_thread(int pid, int tid, uint64_t patience_ns, stop_visitor *visit, void *context,
                       struct error *error);

/* For a visitor that has let a thread run: waits until it is held again, or is late. */
void stop_await(int pid, struct stop_thread *thread, uint64_t deadline_ns);

/* Lets a held thread run, with its signal, by PTRACE_CONT or PTRACE_SYSCALL; and waits likewise. */
void stop_resume(int pid, struct stop_thread *thread, int request, uint64_t deadline_ns);

/* Moves a thread that has been interrupted to where a hidden system call shows, if it has one; and
 * returns whether it did. The thread may then be late. */
bool stop_reveal_call(int pid, struct stop_thread *thread);

/* For a visitor: false if the process has been killed, which no stop prevents. */
bool stop_still_holds(const struct stop *stop);

#endif
