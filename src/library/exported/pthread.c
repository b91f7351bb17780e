/* Lists the stack of each thread, under the call that created it, for as long as the thread runs.
 *
 * pthread_getattr_np would give the stack, but it allocates, and a thread's first allocation makes
 * glibc reserve another 64 MiB heap. So the stack is worked out from the attributes. */
#include "preload/entry.h"
#include "preload/next.h"
#include "sys/recycler.h"
#include "track/regions.h"

#include <pthread.h>

enum { LARGEST_REUSE = 4 };

struct launch {
    void *(*routine)(void *);
    void *argument; /* second: until the thread has started, a leak scan finds it only here */
    size_t stack_size, guard_size;
    site_id site;
};

static pthread_key_t key;
static bool has_key;

static size_t descriptor_size(void)
{
    const uint32_t *size = elf_image_function(next.libc, "_thread_db_sizeof_pthread");

    return size != NULL ? *size : 1;
}

/* The thread's descriptor is the last thing in the mapping. */
static uintptr_t stack_end(void)
{
    return ROUND_UP(cpu_thread_pointer() + descriptor_size(), CPU_PAGE);
}

/* glibc may hand out a stack that it kept, of up to four times the size asked for. The descriptor
 * has its start and size side by side, though at no published offset. */
static struct range stack_range(size_t wanted)
{
    const uintptr_t *words = (const uintptr_t *)cpu_thread_pointer();
    size_t count = descriptor_size() / sizeof *words;
    uintptr_t end = stack_end();

    for (size_t i = 0; i + 1 < count; i++) {
        size_t size = ROUND_UP(words[i + 1], CPU_PAGE);

        if (size >= wanted && size <= wanted * LARGEST_REUSE && words[i] == end - size)
            return (struct range){words[i], end};
    }
    return (struct range){end - wanted, end};
}

static void forget_stack(void *start)
{
    entry_thread.is_exiting = true;
    if (entry_open())
        regions_unmap((struct range){(uintptr_t)start, stack_end()}, regions_serial());
}

static void create_key(void)
{
    has_key = pthread_key_create(&key, forget_stack) == 0;
}

static NOINLINE void note_stack(struct launch *launch)
{
    struct range range = stack_range(launch->stack_size + launch->guard_size);

    if (entry_open() && pthread_setspecific(key, (void *)range.start) == 0)
        regions_map(range, launch->site, LEDGER_REGION_STACK | LEDGER_REGION_COMMITTED,
                    launch->guard_size);
    recycler_give(launch, sizeof *launch);
}

/* Ends in a tail call, and so leaves no frame on the thread's stack. */
static void *start_thread(void *argument)
{
    struct launch *launch = argument;
    void *(*routine)(void *) = launch->routine;

    argument = launch->argument;
    note_stack(launch);
    return routine(argument);
}

/* False for a stack that the host supplies, which is counted where it was allocated. */
static NOINLINE bool measure(const pthread_attr_t *attributes, struct launch *launch)
{
    pthread_attr_t defaults;
    void *lowest = NULL;
    size_t given = 0;

    if (attributes == NULL) {
        pthread_attr_init(&defaults);
        attributes = &defaults;
    }
    pthread_attr_getstack(attributes, &lowest, &given);
    pthread_attr_getstacksize(attributes, &launch->stack_size);
    pthread_attr_getguardsize(attributes, &launch->guard_size);
    launch->stack_size = ROUND_UP(launch->stack_size, CPU_PAGE);
    launch->guard_size = ROUND_UP(launch->guard_size, CPU_PAGE);
    if (attributes == &defaults)
        pthread_attr_destroy(&defaults);
    return (uintptr_t)lowest + given == 0;
}

static struct launch *prepare(const pthread_attr_t *attributes, struct cpu_caller caller)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct launch measured = {0};

    if (!entry_open() || !measure(attributes, &measured))
        return NULL;
    pthread_once(&once, create_key);

    struct launch *launch = has_key ? recycler_take(sizeof *launch) : NULL;

    if (launch == NULL) {
        ledger_writer_count(LEDGER_DROPPED_REGIONS, 1);
        return NULL;
    }
    *launch = measured;
    launch->site = entry_site(caller, LEDGER_KIND_STACK, 0);
    return launch;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct launch *launch = prepare(attributes, CPU_CALLER());

    if (launch == NULL)
        return NEXT(pthread_create)(thread, attributes, routine, argument);
    launch->routine = routine;
    launch->argument = argument;

    int error = NEXT(pthread_create)(thread, attributes, start_thread, launch);

    if (error != 0)
        recycler_give(launch, sizeof *launch);
    return error;
}
