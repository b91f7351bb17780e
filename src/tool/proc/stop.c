#include "proc/stop.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"
#include "proc/procfs.h"
#include "proc/refusal.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum { POLL_NS = 20000, REAP_NS = 100000000, SYSTEM_CALL_MARK = 0x80 };
enum { REPLAY_NS = NS_PER_SECOND, REPLAY_STOPS = 2 };

struct job {
    struct stop stop;
    int only; /* a thread, or 0 for all */
    uint64_t patience_ns, pause_ns;
    stop_visitor *visit;
    void *context;
    struct error *error;
    bool succeeded;
    struct blocked_waits waits;
};

static int compare_threads(const void *left, const void *right)
{
    const struct stop_thread *a = left, *b = right;

    return (a->tid > b->tid) - (a->tid < b->tid);
}

static bool seize(struct job *job, int tid)
{
    struct stop *stop = &job->stop;
    struct stop_thread thread = {.tid = tid, .state = STOP_LATE};

    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0) {
        if (arch.hidden_calls != NULL)
            thread.place = blocked_place_of(tid);
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
        thread.deadline_ns = clock_ns(CLOCK_MONOTONIC) + job->patience_ns;
    } else if (refusal_to_stop(stop->pid, tid, errno, job->error)) {
        return false;
    } else {
        thread.state = STOP_ENDED;
    }
    ARRAY_APPEND(stop->threads, stop->count, stop->capacity, thread);
    return true;
}

static bool seize_new_threads(struct job *job)
{
    struct stop *stop = &job->stop;
    struct listing entry = listing_open(AT_FDCWD, procfs_path(stop->pid, "task").text);
    size_t known = stop->count;
    bool allowed = true;

    if (entry.stream == NULL)
        return fail(job->error, "cannot list the threads of process %d: %s", stop->pid,
                    errno == ENOENT ? "it has ended" : strerror(errno));
    while (allowed && listing_next(&entry)) {
        struct stop_thread key = {.tid = entry.number};

        if ((job->only == 0 || job->only == key.tid) &&
            ARRAY_FIND(&key, stop->threads, known, compare_threads) == NULL)
            allowed = seize(job, key.tid);
    }
    listing_close(&entry);
    ARRAY_SORT(stop->threads, stop->count, compare_threads);
    return allowed;
}

/* WNOWAIT, because a signal that the thread was about to take is dropped once its stop has been
 * consumed, unless we live to hand it back. */
static void poll_thread(int pid, struct stop_thread *thread)
{
    siginfo_t news = {0};
    int options = WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL;

    if (waitid(P_PID, (id_t)thread->tid, &news, options) != 0) {
        thread->state = STOP_ENDED;
    } else if (news.si_pid == 0) {
        /* The end of a first thread is not reported while others live. */
        if (thread->tid == pid && refusal_has_ended(pid))
            thread->state = STOP_ENDED;
    } else {
        bool is_held =
            news.si_code == CLD_TRAPPED && arch_read_thread(thread->tid, &thread->registers);

        thread->state = is_held ? STOP_HELD : STOP_ENDED;
        bool is_event = news.si_status >> 8 == PTRACE_EVENT_STOP;

        thread->is_suspended = is_event && (news.si_status & 0xff) != SIGTRAP;
        thread->is_at_system_call = news.si_status == (SIGTRAP | SYSTEM_CALL_MARK);
        thread->signal = is_event || thread->is_at_system_call ? 0 : news.si_status;
    }
}

void stop_await(int pid, struct stop_thread *thread, uint64_t deadline_ns)
{
    for (thread->state = STOP_LATE;;) {
        poll_thread(pid, thread);
        if (thread->state != STOP_LATE || clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            return;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
}

void stop_resume(int pid, struct stop_thread *thread, int request, uint64_t deadline_ns)
{
    ptrace((enum __ptrace_request)request, thread->tid, NULL, (long)thread->signal);
    stop_await(pid, thread, deadline_ns);
}

static bool is_at_rest(const struct stop_thread *thread)
{
    return thread->state == STOP_HELD && !thread->is_suspended;
}

/* Has a thread that stands before a system call make it, interrupts that at once, and holds the
 * thread on its way out. False if something else comes first. */
static bool replay_call(int pid, struct stop_thread *thread)
{
    const struct arch_thread before = thread->registers;
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + REPLAY_NS;

    stop_resume(pid, thread, PTRACE_SYSCALL, deadline_ns);
    if (thread->state != STOP_HELD || !thread->is_at_system_call)
        return false;
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    stop_resume(pid, thread, PTRACE_SYSCALL, deadline_ns);
    /* A return from a signal, or an exec, brings other registers. */
    if (thread->state == STOP_HELD && thread->registers.stack_pointer == before.stack_pointer)
        arch.hidden_calls->complete(&thread->registers, &before);
    else if (thread->state == STOP_HELD && ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0)
        stop_resume(pid, thread, PTRACE_CONT, deadline_ns);
    return true;
}

static bool may_hide_call(const struct stop_thread *thread)
{
    return arch.hidden_calls != NULL && is_at_rest(thread) && thread->signal == 0;
}

bool stop_reveal_call(int pid, struct stop_thread *thread)
{
    return may_hide_call(thread) && arch.hidden_calls->is_next(thread->tid, &thread->registers) &&
           replay_call(pid, thread);
}

/* A call that the stop has failed is revealed for any job, so that it can go on. */
static bool reveal_if_needed(const struct job *job, struct stop_thread *thread)
{
    const struct arch_thread found = thread->registers;

    if (!may_hide_call(thread) || !blocked_rewind(thread->place, thread->tid, &thread->registers))
        return job->only != 0 && stop_reveal_call(job->stop.pid, thread);
    if (replay_call(job->stop.pid, thread))
        return true;
    /* A signal has come first, and so the call fails after all. */
    if (thread->state == STOP_HELD && arch_write_thread(thread->tid, &found))
        thread->registers = found;
    return false;
}

/* One that is late in the midst of a replay stays so, since its registers would mislead. */
static void await_threads(struct job *job)
{
    struct stop *stop = &job->stop;

    for (struct stop_thread *thread = stop->threads; thread < stop->threads + stop->count;
         thread++) {
        if (thread->state != STOP_LATE || thread->has_stopped)
            continue;
        stop_await(stop->pid, thread, thread->deadline_ns);
        thread->has_stopped = thread->state == STOP_HELD;

        unsigned stops = reveal_if_needed(job, thread) ? 1 + REPLAY_STOPS : 1;

        if (is_at_rest(thread))
            blocked_go_on(&job->waits, thread->tid, stops, &thread->registers);
    }
}

/* A thread can start another until it stops, so the list is whole once a pass adds nothing. */
static bool hold(struct job *job)
{
    struct stop *stop = &job->stop;

    for (size_t known = SIZE_MAX; known != stop->count;) {
        known = stop->count;
        if (!seize_new_threads(job))
            return false;
        await_threads(job);
    }
    for (size_t i = 0; i < stop->count; i++) {
        if (stop->threads[i].state != STOP_ENDED)
            return true;
    }
    return job->only != 0 || fail(job->error, "process %d has ended", stop->pid);
}

/* A late thread cannot be detached. The kernel does that when its tracer, this thread, ends. */
static void *trace(void *argument)
{
    struct job *job = argument;

    prctl(PR_SET_TIMERSLACK, 1);
    job->waits = blocked_find_waits(job->stop.pid, job->only);

    uint64_t started_ns = clock_ns(CLOCK_MONOTONIC);

    job->succeeded = hold(job) && job->visit(&job->stop, job->context, job->error);
    for (size_t i = 0; i < job->stop.count; i++) {
        const struct stop_thread *thread = &job->stop.threads[i];

        if (thread->state == STOP_HELD)
            ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread->signal);
    }
    job->pause_ns = clock_ns(CLOCK_MONOTONIC) - started_ns;
    free(job->waits.items);
    return NULL;
}

static void reap_ended_threads(int pid)
{
    for (struct listing entry = listing_open(AT_FDCWD, procfs_path(pid, "task").text);
         listing_next(&entry);) {
        id_t tid = (id_t)entry.number;
        siginfo_t news = {0};

        if (waitid(P_PID, tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            news.si_pid != 0 && news.si_code != CLD_TRAPPED)
            waitid(P_PID, tid, &news, WEXITED | WNOHANG | __WALL);
    }
}

/* A thread that calls exec kills the others and waits until their tracer has reaped them. It holds
 * a lock meanwhile that PTRACE_SEIZE needs, so the tracer itself may be unable to. */
static void await_tracer(pthread_t tracer, int pid)
{
    for (;;) {
        struct timespec until = clock_to_timespec(clock_ns(CLOCK_MONOTONIC) + REAP_NS);

        if (pthread_clockjoin_np(tracer, NULL, CLOCK_MONOTONIC, &until) != ETIMEDOUT)
            return;
        reap_ended_threads(pid);
    }
}

static bool run(struct job *job)
{
    sigset_t suspending, before;
    pthread_t tracer;

    if (refusal_by_death(job->stop.pid, job->error))
        return false;
    /* Ctrl-Z must not leave the process held for as long as nmt is suspended. */
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspending, &before);

    int cause = pthread_create(&tracer, NULL, trace, job);

    if (cause == 0)
        await_tracer(tracer, job->stop.pid);
    else
        error_set(job->error, "cannot start a thread: %s", strerror(cause));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(job->stop.threads);
    return job->succeeded;
}

bool stop_visit(int pid, uint64_t patience_ns, stop_visitor *visit, void *context,
                uint64_t *pause_ns, struct error *error)
{
    struct job job = {{.pid = pid}, 0, patience_ns, 0, visit, context, .error = error};
    bool succeeded = run(&job);

    *pause_ns = job.pause_ns;
    return succeeded;
}

bool stop_visit_thread(int pid, int tid, uint64_t patience_ns, stop_visitor *visit, void *context,
                       struct error *error)
{
    return run(&(struct job){{.pid = pid}, tid, patience_ns, 0, visit, context, .error = error});
}

bool stop_still_holds(const struct stop *stop)
{
    struct arch_thread registers;

    for (size_t i = 0; i < stop->count; i++) {
        if (stop->threads[i].state == STOP_HELD)
            return arch_read_thread(stop->threads[i].tid, &registers);
    }
    return false;
}
