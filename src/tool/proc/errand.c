#include "proc/errand.h"

#include "base/clock.h"
#include "proc/blocked.h"
#include "proc/poke.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define SIGNAL(number) (UINT64_C(1) << ((number)-1))

/* One of these that is blocked when the thread causes it would lose its handler. */
#define FAULTS                                                                                     \
    (SIGNAL(SIGSEGV) | SIGNAL(SIGBUS) | SIGNAL(SIGILL) | SIGNAL(SIGFPE) | SIGNAL(SIGTRAP) |        \
     SIGNAL(SIGSYS))

static bool set_mask(const struct errand *errand, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, errand->thread->tid, sizeof mask, &mask) == 0;
}

static bool aim(struct errand *errand, uint64_t function)
{
    errand->call.function = function;
    arch_begin_errand(&errand->thread->registers, &errand->call);
    return arch_write_thread(errand->thread->tid, &errand->thread->registers);
}

/* Brings the thread to where the kernel looks for signals, and decides on the restart of a call. A
 * thread that ptrace interrupts may first stop on its way out of a call, or for a signal. */
static bool interrupt(struct errand *errand)
{
    struct stop_thread *thread = errand->thread;
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;

    do {
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
        if (thread->state == STOP_HELD)
            stop_resume(errand->pid, thread, PTRACE_CONT, deadline_ns);
        else
            stop_await(errand->pid, thread, deadline_ns);
    } while (thread->state == STOP_HELD && (thread->is_at_system_call || thread->signal != 0));
    return thread->state == STOP_HELD;
}

static bool has_faulted(const struct stop_thread *thread)
{
    siginfo_t news;

    return thread->signal != 0 && (SIGNAL(thread->signal) & FAULTS) != 0 &&
           ptrace(PTRACE_GETSIGINFO, thread->tid, NULL, &news) == 0 && news.si_code > 0;
}

/* Whether the thread has come to the return from the frame. */
static bool follow(struct errand *errand, uint64_t deadline_ns, uint64_t *result)
{
    struct stop_thread *thread = errand->thread;

    do
        stop_resume(errand->pid, thread, PTRACE_SYSCALL, deadline_ns);
    while (thread->state == STOP_HELD && !has_faulted(thread) &&
           !(thread->is_at_system_call &&
             arch_ends_errand(&thread->registers, &errand->call, result)));
    return thread->state == STOP_HELD && thread->is_at_system_call;
}

/* Leaves the rest of the function out. */
static void give_up(struct errand *errand)
{
    uint64_t ignored;

    errand->thread->signal = 0;
    errand->has_failed = true;
    errand->is_away =
        aim(errand, 0) && follow(errand, clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND, &ignored);
}

static bool explain_failure(struct errand *errand, struct error *error)
{
    struct stop_thread *thread = errand->thread;

    if (thread->state == STOP_HELD) {
        error_set(error, "the call in its thread %d raised SIG%s, and was given up", thread->tid,
                  sigabbrev_np(thread->signal));
        give_up(errand);
        return false;
    }
    errand->has_failed = true;
    errand->is_away = false;
    if (thread->state == STOP_ENDED || !interrupt(errand))
        return fail(error, thread->state == STOP_ENDED ? "it has ended, or called exec"
                                                       : "it is stuck in the kernel; try again");
    stop_reveal_call(errand->pid, thread);

    struct arch_system_call call = arch_system_call_of(&thread->registers);

    if (thread->state != STOP_HELD || call.number != SYS_futex || !blocked_was_waiting(&call) ||
        call.arguments[0] != errand->first_lock)
        return fail(error, "the call in its thread %d is slow, and will end by itself; try again",
                    thread->tid);
    give_up(errand);
    return fail(error, "another of its threads is inside dlopen or dlclose; try again");
}

bool errand_call(struct errand *errand, uint64_t function, const uint64_t arguments[3],
                 uint64_t *result, struct error *error)
{
    memcpy(errand->call.arguments, arguments, sizeof errand->call.arguments);
    if (errand->has_failed || !aim(errand, function))
        return fail(error, "it has ended");
    errand->is_away = true;
    set_mask(errand, errand->signal_mask | ~FAULTS);

    bool has_returned =
        follow(errand, errand->deadline_ns, result) || explain_failure(errand, error);

    errand->call.descriptor = -1;
    return has_returned;
}

/* A real return forgets what restart_syscall needs, so the first call is made anew if it is known.
 */
static bool write_frame(struct errand *errand, struct peek *peek)
{
    struct arch_system_call call = arch_system_call_of(&errand->own);
    bool is_waiting = blocked_was_waiting(&call);
    long first = arch_system_call_before(peek, errand->own.pc);

    if (call.number == SYS_restart_syscall && first >= 0)
        call.number = first;

    void *frame = arch_make_frame(&errand->call, errand->text, &errand->own, errand->vectors,
                                  errand->signal_mask, is_waiting ? &call : NULL);
    bool is_written =
        poke(errand->thread->tid, errand->call.frame, frame, errand->text - errand->call.frame);

    free(frame);
    return is_written;
}

bool errand_begin(struct errand *errand, struct peek *peek, uint64_t errno_location,
                  struct error *error)
{
    int tid = errand->thread->tid;
    uint64_t address = 0;

    errand->own = errand->thread->registers;
    errand->text = (errand->own.stack_pointer - arch.red_zone - BLOCKED_STACK_BYTES - ERRAND_TEXT) /
                   ARCH_WORD * ARCH_WORD;
    if ((errand->vector_count = arch_read_vectors(tid, errand->vectors)) == 0 ||
        ptrace(PTRACE_GETSIGMASK, tid, sizeof errand->signal_mask, &errand->signal_mask) != 0 ||
        !poke(tid, errand->call.return_code, arch.errand_code, arch.errand_code_size) ||
        !write_frame(errand, peek))
        return fail(error, "cannot write to it: %s", strerror(errno));
    if (!errand_call(errand, errno_location, (uint64_t[3]){0}, &address, error))
        return false;
    if (peek_read(peek, address, &errand->call.errno_value, sizeof errand->call.errno_value))
        errand->call.errno_address = address;
    return true;
}

/* Brings the thread to where its own registers can take up their system call again. A kernel that
 * hides calls has decided on the restart before it stops a thread, so there it is the way out of
 * the harmless call, with an interruption to come. */
static bool prepare_return(struct errand *errand)
{
    struct stop_thread *thread = errand->thread;

    if (arch.hidden_calls == NULL || arch_system_call_of(&errand->own).number < 0)
        return interrupt(errand);
    stop_resume(errand->pid, thread, PTRACE_SYSCALL, clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND);
    return thread->state == STOP_HELD && thread->is_at_system_call &&
           ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0;
}

/* In an order after any part of which the thread can go on. */
void errand_end(struct errand *errand)
{
    int tid = errand->thread->tid;

    if (errand->is_away && aim(errand, 0) && prepare_return(errand) &&
        arch_write_vectors(tid, errand->vectors, errand->vector_count) &&
        set_mask(errand, errand->signal_mask))
        arch_write_thread(tid, &errand->own);
}
