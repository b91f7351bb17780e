/* Lists the stack of each thread, under the call that created it, until the thread is joined, or
 * has both ended and been detached.
 *
 * pthread_getattr_np would give the stack, but it allocates, and a thread's first allocation makes
 * glibc reserve another 64 MiB heap. So the stack is worked out from the attributes.
 *
 * A frame of ours at the base of the thread learns of its end. A key's destructor would take one of
 * the host's keys, and registering a thread_local's takes the loader's lock. */

/* With it, pthread_cleanup_push would need libgcc_s. */
#undef __EXCEPTIONS

#include "preload/entry.h"
#include "preload/libc.h"
#include "preload/next.h"
#include "preload/reentry.h"
#include "sys/recycler.h"
#include "sys/sys.h"
#include "track/regions.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <threads.h>

enum {
    LARGEST_REUSE = 4,
    SECOND_NS = 1000 * 1000 * 1000,
    JOINED = LEDGER_REGION_THREAD_ENDED | LEDGER_REGION_THREAD_DETACHED,
};

struct launch {
    void *(*routine)(void *);
    void *argument; /* second: until the thread has started, a leak scan finds it only here */
    size_t stack_size, guard_size;
    site_id site;
    uint32_t flags;
    struct lock lock;
    bool is_listed;
    _Atomic int users;
};

static size_t descriptor_size(void)
{
    const uint32_t *size = elf_image_function(libc_threads(), "_thread_db_sizeof_pthread");

    return size != NULL ? *size : 1;
}

struct stack {
    struct range range;
    size_t guard_size;
};

/* A pthread_t is the address of the thread's descriptor, which lies at the top of the mapping, with
 * at most the static TLS above it.
 *
 * glibc may widen the guard, or hand out a stack that it kept, of up to four times the size asked
 * for. The descriptor has the start, size and guard side by side, though at no published offset. */
static struct stack find_stack(pthread_t thread, const struct launch *launch)
{
    const uintptr_t *words = (const uintptr_t *)thread;
    size_t count = descriptor_size() / sizeof *words;
    size_t wanted = launch->stack_size + launch->guard_size;
    uintptr_t end = sys_page_up(thread + descriptor_size());

    for (size_t i = 0; i + 2 < count; i++) {
        uintptr_t start = words[i];
        size_t size = sys_page_up(words[i + 1]), guard_size = words[i + 2];

        if (size >= wanted && size <= (wanted + CPU_LARGEST_PAGE) * LARGEST_REUSE &&
            (start | guard_size) % sys_page() == 0 && start < thread && start + size >= end &&
            guard_size < size)
            return (struct stack){{start, start + size}, guard_size};
    }
    return (struct stack){{end - wanted, end}, launch->guard_size};
}

/* The creator and the thread both call this. The first lists the stack, so that it is listed before
 * either can join or detach it. Meanwhile the thread cannot end. The second gives the launch back.
 */
static NOINLINE void list_stack(struct launch *launch, const pthread_t *thread)
{
    bool is_open = entry_open();
    uint64_t mask = lock_take_masked(&launch->lock);
    bool is_first = !launch->is_listed;

    launch->is_listed = true;
    if (is_first && is_open) {
        struct stack stack = find_stack(*thread, launch);

        regions_map(stack.range, launch->site, launch->flags, stack.guard_size);
    }
    lock_give_masked(&launch->lock, mask);
    if (atomic_fetch_sub(&launch->users, 1) == 1)
        recycler_give(launch, sizeof *launch);
}

static NOINLINE void list_own_stack(struct launch *launch)
{
    pthread_t self = pthread_self();

    list_stack(launch, &self);
}

static void mark_stack(pthread_t thread, uint32_t flags, uint64_t serial)
{
    if (entry_open())
        regions_mark_stack(thread, flags, serial);
}

static NOINLINE void end_thread(void *unused)
{
    (void)unused;
    /* Nothing that the routine called is on the stack any more. */
    if (entry_thread.inside)
        reentry_recover();
    entry_thread.is_exiting = true;
    mark_stack(pthread_self(), LEDGER_REGION_THREAD_ENDED, regions_serial());
}

/* Ends in a tail call, so the routine returns to where this was called from. */
static NOINLINE void *run_routine(struct launch *launch)
{
    void *(*routine)(void *) = launch->routine;
    void *argument = launch->argument;

    store_relaxed(&steps_thread_start, (uintptr_t)__builtin_return_address(0));
    list_own_stack(launch);
    return routine(argument);
}

static void *start_thread(void *launch)
{
    void *result;

    pthread_cleanup_push(end_thread, NULL);
    result = run_routine(launch);
    pthread_cleanup_pop(1);
    return result;
}

/* False for a stack that the host supplies, which is counted where it was allocated. */
static NOINLINE bool measure(const pthread_attr_t *attributes, struct launch *launch)
{
    pthread_attr_t defaults;
    void *lowest = NULL;
    size_t given = 0;
    int state = PTHREAD_CREATE_JOINABLE;

    /* The second is how thrd_create comes to the detour of pthread_create. */
    if (attributes == NULL || (intptr_t)attributes == -1) {
        pthread_attr_init(&defaults);
        attributes = &defaults;
    }
    pthread_attr_getstack(attributes, &lowest, &given);
    pthread_attr_getstacksize(attributes, &launch->stack_size);
    pthread_attr_getguardsize(attributes, &launch->guard_size);
    pthread_attr_getdetachstate(attributes, &state);
    launch->flags = LEDGER_REGION_STACK | LEDGER_REGION_COMMITTED |
                    (state == PTHREAD_CREATE_DETACHED ? LEDGER_REGION_THREAD_DETACHED : 0U);
    launch->stack_size = sys_page_up(launch->stack_size);
    launch->guard_size = sys_page_up(launch->guard_size);
    if (attributes == &defaults)
        pthread_attr_destroy(&defaults);
    return (uintptr_t)lowest + given == 0;
}

static struct launch *prepare(const pthread_attr_t *attributes, struct cpu_caller caller)
{
    struct launch measured = {.users = 2};

    if (!entry_open() || !measure(attributes, &measured))
        return NULL;

    struct launch *launch = recycler_take(sizeof *launch);

    if (launch == NULL) {
        ledger_writer_count(LEDGER_DROPPED_REGIONS, 1);
        return NULL;
    }
    *launch = measured;
    reentry_check(caller, REENTRY_MAPS);
    launch->site = entry_site(caller, LEDGER_KIND_STACK, 0);
    return launch;
}

static int create(struct launch *launch, pthread_t *thread, const pthread_attr_t *attributes,
                  void *(*routine)(void *), void *argument)
{
    launch->routine = routine;
    launch->argument = argument;

    int error = NEXT(pthread_create)(thread, attributes, start_thread, launch);

    if (error != 0)
        recycler_give(launch, sizeof *launch);
    else
        list_stack(launch, thread);
    return error;
}

/* Without libpthread, a program that looks for these finds ours, and is refused. */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    if (NEXT(pthread_create) == NULL)
        return ENOSYS;

    struct launch *launch = prepare(attributes, CPU_CALLER());

    if (launch == NULL)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    return create(launch, thread, attributes, routine, argument);
}

/* Through pthread_create, so that all threads have the same frames below ours. An int comes back in
 * the same register as a pointer, and thrd_join takes no more than an int from it. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    if (NEXT(thrd_create) == NULL)
        return thrd_error;

    struct launch *launch = prepare(NULL, CPU_CALLER());

    if (launch == NULL)
        return NEXT(thrd_create)(thread, routine, argument);

    int error = create(launch, thread, NULL, (void *(*)(void *))(void (*)(void))routine, argument);

    if (error == 0)
        return thrd_success;
    return error == ENOMEM ? thrd_nomem : thrd_error;
}

/* Before glibc 2.31, for a program that looks for pthread_clockjoin_np and finds ours. */
static int join_by_clock(pthread_t thread, void **result, clockid_t clock,
                         const struct timespec *until)
{
    struct timespec now, moved;

    if (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
        return EINVAL;
    if (clock == CLOCK_REALTIME || until == NULL || until->tv_nsec < 0 ||
        until->tv_nsec >= SECOND_NS)
        return pthread_timedjoin_np(thread, result, until);
    LIBC(clock_gettime)(CLOCK_MONOTONIC, &now);
    LIBC(clock_gettime)(CLOCK_REALTIME, &moved);
    moved.tv_nsec += until->tv_nsec - now.tv_nsec + SECOND_NS;
    moved.tv_sec += MIN(until->tv_sec, INT32_MAX) - now.tv_sec - 1 + moved.tv_nsec / SECOND_NS;
    moved.tv_nsec %= SECOND_NS;
    return pthread_timedjoin_np(thread, result, &moved);
}

/* Once a thread is joined, another may get its stack: hence the serial from before. */
#define DEFINE_JOIN(name, parameters, arguments, otherwise)                                        \
    EXPORTED int name parameters                                                                   \
    {                                                                                              \
        uint64_t serial = regions_serial();                                                        \
        __typeof__(&(name)) join = NEXT(name);                                                     \
        int error = join != NULL ? join arguments : (otherwise);                                   \
                                                                                                   \
        if (error == 0)                                                                            \
            mark_stack(thread, JOINED, serial);                                                    \
        return error;                                                                              \
    }

_Static_assert(thrd_success == 0, "as pthread_join's");

DEFINE_JOIN(pthread_join, (pthread_t thread, void **result), (thread, result), ESRCH)
DEFINE_JOIN(pthread_tryjoin_np, (pthread_t thread, void **result), (thread, result), ESRCH)
DEFINE_JOIN(pthread_timedjoin_np, (pthread_t thread, void **result, const struct timespec *until),
            (thread, result, until), ESRCH)
DEFINE_JOIN(pthread_clockjoin_np,
            (pthread_t thread, void **result, clockid_t clock, const struct timespec *until),
            (thread, result, clock, until), join_by_clock(thread, result, clock, until))
DEFINE_JOIN(thrd_join, (thrd_t thread, int *result), (thread, result), thrd_error)

EXPORTED int pthread_detach(pthread_t thread)
{
    mark_stack(thread, LEDGER_REGION_THREAD_DETACHED, regions_serial());
    return NEXT(pthread_detach) != NULL ? NEXT(pthread_detach)(thread) : ESRCH;
}

EXPORTED int thrd_detach(thrd_t thread)
{
    mark_stack(thread, LEDGER_REGION_THREAD_DETACHED, regions_serial());
    return NEXT(thrd_detach) != NULL ? NEXT(thrd_detach)(thread) : thrd_error;
}
