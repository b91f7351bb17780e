#include "sys/lock.h"

#include "sys/sys.h"

#include <linux/futex.h>

enum { FREE, HELD, AWAITED };

/* No mask that the kernel returns has SIGKILL in it. */
#define NOT_MASKED UINT64_MAX

/* malloc's own locks need futex, so a seccomp filter on a host with threads allows it. */
void lock_take(struct lock *lock)
{
    uint32_t state = FREE;

    if (likely(atomic_compare_exchange_strong(&lock->state, &state, HELD)))
        return;
    while (atomic_exchange(&lock->state, AWAITED) != FREE)
        sys_call(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
}

void lock_give(struct lock *lock)
{
    if (atomic_exchange(&lock->state, FREE) == AWAITED)
        sys_call(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

uint64_t lock_take_masked(struct lock *lock)
{
    uint64_t mask =
        load_relaxed(&sys_confined) ? NOT_MASKED : sys_signal_mask(SIG_SETMASK, UINT64_MAX);

    lock_take(lock);
    return mask;
}

void lock_give_masked(struct lock *lock, uint64_t mask)
{
    lock_give(lock);
    if (mask != NOT_MASKED)
        sys_signal_mask(SIG_SETMASK, mask);
}
