#include "track/threads.h"

#include "sys/sys.h"
#include "sys/table.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>

/* Asking after this many owners for each new thread keeps the abandoned states to a small share. */
enum { PROBES = 8 };

/* Stacks of ever new sizes lie at ever new addresses, and the table forgets none. */
enum { MAX_POINTERS = 4096 };

#define OWNER_STEP (UINT64_C(1) << 32)

static struct {
    struct thread *_Atomic newest;
    struct thread *_Atomic next_to_probe;
    _Atomic uint64_t newest_shown;
    struct table by_pointer;
} threads;

/* Of the thread that the process began with, once that has come. In a forked child, it need not be
 * the one left. */
static _Atomic uintptr_t main_pointer;

static void look_for_main(void)
{
    if (load_relaxed(&main_pointer) == 0 && !load_relaxed(&sys_confined) &&
        sys_call(SYS_gettid) == sys_pid())
        store_relaxed(&main_pointer, cpu_thread_pointer());
}

void threads_reset(void)
{
    look_for_main();
    memset(&threads, 0, sizeof threads);
}

uintptr_t threads_list_address(void)
{
    return (uintptr_t)&threads.newest_shown;
}

static bool claim(struct thread *thread, uint64_t owner, uint32_t tid)
{
    uint64_t next = owner / OWNER_STEP * OWNER_STEP + OWNER_STEP + tid;

    return atomic_compare_exchange_strong(&thread->shown.owner, &owner, next);
}

static void hold_alive(struct thread *thread)
{
    pthread_mutexattr_t attributes;

    if (!load_relaxed(&thread->holds_alive)) {
        if (pthread_mutexattr_init(&attributes) != 0)
            return;
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
        if (pthread_mutex_init(&thread->alive, &attributes) != 0)
            return;
    }
    if (pthread_mutex_trylock(&thread->alive) == EOWNERDEAD)
        pthread_mutex_consistent(&thread->alive);
    store_release(&thread->holds_alive, true);
}

/* Reads the mutex's futex word, whose meaning is the kernel's, without trying to take it. */
static bool has_left_alive(struct thread *thread)
{
    return load_acquire(&thread->holds_alive) &&
           (__atomic_load_n(&thread->alive.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED);
}

static bool has_ended(struct thread *thread, uint32_t pid, uint64_t owner, bool can_ask)
{
    if ((uint32_t)owner == 0)
        return has_left_alive(thread);
    return can_ask && sys_call(SYS_tgkill, pid, (uint32_t)owner, 0) == -ESRCH;
}

/* glibc reuses stacks, and two live threads never share a thread pointer. Whoever clears
 * `owner_pointer` has the state; so its next owner is decided once, by either way of finding it. */
static bool take_over(struct thread *thread, uintptr_t pointer, uint64_t owner, uint32_t tid)
{
    if (pointer == 0 || !atomic_compare_exchange_strong(&thread->owner_pointer, &pointer, 0))
        return false;
    if (claim(thread, owner, tid))
        return true;
    store_release(&thread->owner_pointer, pointer);
    return false;
}

static struct thread *recycle(uint32_t pid, uint32_t tid)
{
    uintptr_t pointer = cpu_thread_pointer();
    struct thread *thread = (struct thread *)table_get(&threads.by_pointer, pointer);

    if (thread != NULL && take_over(thread, pointer, load_acquire(&thread->shown.owner), tid))
        return thread;
    thread = load_acquire(&threads.next_to_probe);
    for (int probe = 0; probe < PROBES; probe++, thread = thread->older) {
        if (thread == NULL && (thread = load_acquire(&threads.newest)) == NULL)
            break;
        store_release(&threads.next_to_probe, thread->older);

        uint64_t owner = load_acquire(&thread->shown.owner);

        /* Before the question: a new owner sets it only once it holds `alive`. */
        pointer = load_acquire(&thread->owner_pointer);
        if (has_ended(thread, pid, owner, tid != 0) && take_over(thread, pointer, owner, tid))
            return thread;
    }
    return NULL;
}

static struct thread *create(uint32_t tid)
{
    struct thread *thread = pages_take(&pages_tables, sizeof *thread);

    if (thread == NULL || !predict_start(&thread->predictor) || !retrace_start(&thread->retracer))
        return NULL;
    counters_start(&thread->counters);
    thread->shown.owner = tid;
    thread->older = load_relaxed(&threads.newest);
    while (!atomic_compare_exchange_weak(&threads.newest, &thread->older, thread))
        continue;
    while (!atomic_compare_exchange_weak(&threads.newest_shown, &thread->shown.older,
                                         (uintptr_t)&thread->shown))
        continue;
    return thread;
}

struct thread *threads_attach(void)
{
    uint32_t pid = ledger_writer_header->pid;
    /* A vfork child runs in its parent's place, under another id; 0 stands for an unknown one. */
    bool can_ask = !load_relaxed(&sys_confined) && sys_pid() == pid;
    uint32_t tid = can_ask ? (uint32_t)sys_call(SYS_gettid) : 0;
    struct thread *thread = recycle(pid, tid);

    if (thread == NULL && (thread = create(tid)) == NULL)
        return NULL;
    thread->counters.blocks.newest = NULL;
    look_for_main();
    bounds_start(&thread->predictor.stack, cpu_thread_pointer() == load_relaxed(&main_pointer));
    if (load_relaxed(&sys_confined) || load_relaxed(&thread->holds_alive))
        hold_alive(thread);
    store_release(&thread->owner_pointer, cpu_thread_pointer());
    if (load_relaxed(&threads.by_pointer.count) < MAX_POINTERS)
        table_put(&threads.by_pointer, cpu_thread_pointer(), (uintptr_t)thread);
    return thread;
}

void threads_forget_stacks(struct thread *thread)
{
    predict_forget(&thread->predictor);
    retrace_forget(&thread->retracer);
    chains_forget(thread->chains);
}

void threads_repair(struct thread *thread)
{
    threads_forget_stacks(thread);
    store_release(&thread->shown.moving, 0);
}
