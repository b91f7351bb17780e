#include "sys/pages.h"

#include "sys/sys.h"

#include <sys/mman.h>

enum { CACHE_LINE = 64, SMALLEST_CHUNK = 1 << 20, LARGEST_CHUNK = 64 << 20 };

struct pages_pool pages_tables;

static void advise(void *memory, size_t size, int advice)
{
    if (size >= CPU_PAGE && !load_relaxed(&sys_confined))
        sys_call(SYS_madvise, memory, size / CPU_PAGE * CPU_PAGE, advice);
}

static struct pages_chunk *map_chunk(size_t size)
{
    long address = sys_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (address < 0)
        return NULL;

    struct pages_chunk *chunk = (struct pages_chunk *)address;

    /* The tables are sparse: huge pages would make all of them resident. */
    advise(chunk, size, MADV_NOHUGEPAGE);
    chunk->size = size;
    store_relaxed(&chunk->used, sizeof *chunk);
    return chunk;
}

/* True if there is a newer chunk than `full` afterwards, whoever added it. */
static bool add_chunk(struct pages_pool *pool, struct pages_chunk *full, size_t room)
{
    size_t needed = ROUND_UP(room, CPU_PAGE) + CPU_PAGE;
    size_t wanted = ROUND_UP(load_relaxed(&pool->mapped) / 2, CPU_PAGE);

    if (wanted < SMALLEST_CHUNK)
        wanted = SMALLEST_CHUNK;
    if (wanted > LARGEST_CHUNK)
        wanted = LARGEST_CHUNK;

    struct pages_chunk *chunk = wanted > needed ? map_chunk(wanted) : NULL;

    if (chunk == NULL && (chunk = map_chunk(needed)) == NULL)
        return false;
    chunk->previous = full;
    if (atomic_compare_exchange_strong(&pool->newest, &full, chunk))
        atomic_fetch_add(&pool->mapped, chunk->size);
    else
        sys_call(SYS_munmap, chunk, chunk->size);
    return true;
}

static void *take_from(struct pages_chunk *chunk, size_t size)
{
    size_t alignment = size >= CPU_PAGE ? CPU_PAGE : CACHE_LINE;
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
    if (size > CPU_PAGE)
        advise(memory, size, MADV_POPULATE_WRITE);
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
