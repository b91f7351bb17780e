#include "sys/pages.h"

#include "sys/filter.h"
#include "sys/race_checkers.h"
#include "sys/sys.h"

#include <errno.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, SMALLEST_CHUNK = 1 << 20, LARGEST_CHUNK = 64 << 20 };
enum {
    MAX_POOLS = 8,
    SPARE_SIZE = 128 << 20,
    PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
};

struct pages_pool pages_tables;
_Atomic bool pages_future_is_locked;

static struct pages_pool *_Atomic pools[MAX_POOLS];

static struct {
    char *start;
    _Atomic size_t left;
} spare;

/* Of the whole pages within. */
static void advise(void *memory, size_t size, int advice)
{
    uintptr_t start = sys_page_up((uintptr_t)memory), end = sys_page_down((uintptr_t)memory + size);

    if (start < end && !load_relaxed(&sys_confined))
        sys_call(SYS_madvise, start, end - start, advice);
}

/* Any new mapping is locked, but one that has been unlocked can grow. */
static long map_unlocked(size_t size)
{
    long page = sys_call(SYS_mmap, NULL, CPU_LEAST_PAGE, PROT_NONE, PRIVATE, -1, 0);

    if (page < 0)
        return page;
    sys_call(SYS_munlock, page, CPU_LEAST_PAGE);
    sys_call(SYS_mprotect, page, CPU_LEAST_PAGE, PROT_READ | PROT_WRITE);

    long address = sys_call(SYS_mremap, page, CPU_LEAST_PAGE, size, MREMAP_MAYMOVE);

    if (address < 0)
        sys_call(SYS_munmap, page, CPU_LEAST_PAGE);
    return address;
}

static long take_spare(size_t size)
{
    size_t left = load_relaxed(&spare.left);

    do {
        if (left < size)
            return -ENOMEM;
    } while (!atomic_compare_exchange_weak(&spare.left, &left, left - size));
    return (long)(spare.start + left - size);
}

static long map(size_t size)
{
    if (!load_relaxed(&pages_future_is_locked))
        return sys_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);
    return FILTER_ALLOWS(SYS_munlock, SYS_mprotect, SYS_mremap) ? map_unlocked(size)
                                                                : take_spare(size);
}

void pages_prepare_for_confinement(void)
{
    long address = load_relaxed(&pages_future_is_locked) && spare.start == NULL
                       ? map_unlocked(SPARE_SIZE)
                       : -ENOMEM;

    if (address < 0)
        return;
    spare.start = (char *)address;
    advise(spare.start, SPARE_SIZE, MADV_NOHUGEPAGE);
    store_release(&spare.left, SPARE_SIZE);
}

void pages_drop_spare(void)
{
    size_t left = atomic_exchange(&spare.left, 0);

    if (left != 0)
        sys_call(SYS_munmap, spare.start, left);
}

static void enlist(struct pages_pool *pool)
{
    for (size_t i = 0; i < MAX_POOLS; i++) {
        struct pages_pool *listed = NULL;

        if (atomic_compare_exchange_strong(&pools[i], &listed, pool) || listed == pool)
            return;
    }
}

void pages_visit(pages_visitor *visit, void *argument)
{
    for (size_t i = 0; i < MAX_POOLS && pools[i] != NULL; i++) {
        for (const struct pages_chunk *chunk = load_acquire(&pools[i]->newest); chunk != NULL;
             chunk = chunk->previous)
            visit((uintptr_t)chunk, chunk->size, argument);
    }
}

static struct pages_chunk *map_chunk(size_t size)
{
    long address = map(size);

    if (address < 0)
        return NULL;

    struct pages_chunk *chunk = (struct pages_chunk *)address;

    /* The tables are sparse: huge pages would make all of them resident. */
    advise(chunk, size, MADV_NOHUGEPAGE);
    race_checkers_ignore((uintptr_t)chunk, size);
    chunk->size = size;
    store_relaxed(&chunk->used, sizeof *chunk);
    return chunk;
}

/* True if there is a newer chunk than `full` afterwards, whoever added it. */
static bool add_chunk(struct pages_pool *pool, struct pages_chunk *full, size_t room)
{
    size_t needed = sys_page_up(room + CPU_LEAST_PAGE);
    size_t wanted = sys_page_up(load_relaxed(&pool->mapped) / 2);

    if (wanted < SMALLEST_CHUNK)
        wanted = SMALLEST_CHUNK;
    if (wanted > LARGEST_CHUNK)
        wanted = LARGEST_CHUNK;

    struct pages_chunk *chunk = wanted > needed ? map_chunk(wanted) : NULL;

    if (chunk == NULL && (chunk = map_chunk(needed)) == NULL)
        return false;
    enlist(pool);
    chunk->previous = full;
    if (atomic_compare_exchange_strong(&pool->newest, &full, chunk))
        atomic_fetch_add(&pool->mapped, chunk->size);
    else
        sys_call(SYS_munmap, chunk, chunk->size);
    return true;
}

static void *take_from(struct pages_chunk *chunk, size_t size)
{
    size_t alignment = size >= CPU_LEAST_PAGE ? CPU_LEAST_PAGE : CACHE_LINE;
    size_t used = load_relaxed(&chunk->used);
    size_t start;

    do {
        start = ROUND_UP(used, alignment);
        if (start + size > chunk->size)
            return NULL;
    } while (!atomic_compare_exchange_weak(&chunk->used, &used, start + size));
    return (char *)chunk + start;
}

void *pages_take(struct pages_pool *pool, size_t size)
{
    for (;;) {
        struct pages_chunk *chunk = load_acquire(&pool->newest);
        void *memory = chunk == NULL ? NULL : take_from(chunk, size);

        if (memory != NULL) {
            atomic_fetch_add(&pool->taken, size);
            return memory;
        }
        if (!add_chunk(pool, chunk, size))
            return NULL;
    }
}

void pages_populate(void *memory, size_t size)
{
    if (size > CPU_LEAST_PAGE)
        advise(memory, size, SYS_POPULATE_WRITE);
}

void pages_release(void *memory, size_t size)
{
    advise(memory, size, MADV_DONTNEED);
}

void pages_destroy(struct pages_pool *pool)
{
    struct pages_chunk *chunk = atomic_exchange(&pool->newest, NULL);

    while (chunk != NULL) {
        struct pages_chunk *previous = chunk->previous;

        sys_call(SYS_munmap, chunk, chunk->size);
        chunk = previous;
    }
    store_relaxed(&pool->mapped, 0);
    store_relaxed(&pool->taken, 0);
}
