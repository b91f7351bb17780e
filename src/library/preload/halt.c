/* The signal is the one with which glibc makes every thread change its user. So neither glibc nor
 * Go lets a thread block it for long. Each thread that takes it sends it to the process again. One
 * is thus always pending, for a thread that is only starting or has its signals blocked just now.
 */
#include "preload/halt.h"

#include "sys/sys.h"

enum { SETXID_SIGNAL = __SIGRTMIN + 1, PATIENCE_MS = 50 };

static _Atomic unsigned halted;

static void pass_on(void)
{
    sys_call(SYS_kill, sys_pid(), SETXID_SIGNAL);
}

/* Once it has returned, a leak scan finds the stack and registers as the signal found them. */
static void halt(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    pass_on();
    cpu_resume_at(context, cpu_pause_for_ever);
    memset(&((ucontext_t *)context)->uc_sigmask, 0xff, sizeof(uint64_t));
    halted++;
}

/* 0 if /proc does not say. */
static unsigned count_other_threads(void)
{
    unsigned count = sys_count_threads();

    return count > 0 ? count - 1 : 0;
}

void halt_other_threads(void)
{
    static const struct sys_signal_action action = {
        halt, SA_SIGINFO | SA_ONSTACK | SYS_HAS_RESTORER, cpu_return_from_signal, UINT64_MAX};
    static _Atomic uint32_t halter; /* an id, since a fork may copy it */

    sys_signal_mask(SIG_SETMASK, UINT64_MAX);
    if (atomic_exchange(&halter, sys_pid()) == sys_pid() ||
        sys_call(SYS_rt_sigaction, SETXID_SIGNAL, &action, NULL, sizeof action.mask) != 0)
        return;
    /* One for each, so that none runs on until its turn comes. */
    for (unsigned left = count_other_threads() + 1; left > 0; left--)
        pass_on();
    for (unsigned waited = 0; waited < PATIENCE_MS && halted < count_other_threads(); waited++)
        sys_sleep_ms(1);
}
