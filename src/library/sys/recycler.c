#include "sys/recycler.h"

#include "sys/lock.h"

#include <string.h>

enum { SMALLEST_BITS = 6, RELEASED_SIZE = 64 << 10 };

struct pages_pool recycler_pool;

static struct {
    struct lock lock;
    void *free_lists[64]; /* by the log2 of the size; linked through each item's first word */
} recycler;

static unsigned bits_for(size_t size)
{
    return size <= 1 << SMALLEST_BITS ? SMALLEST_BITS : 64 - (unsigned)__builtin_clzl(size - 1);
}

void *recycler_take(size_t size)
{
    void **list = &recycler.free_lists[bits_for(size)];

    lock_take(&recycler.lock);

    void *memory = *list;

    if (memory != NULL)
        *list = *(void **)memory;
    lock_give(&recycler.lock);
    if (memory == NULL)
        return pages_take(&recycler_pool, (size_t)1 << bits_for(size));
    return memset(memory, 0, size);
}

void recycler_give(void *memory, size_t size)
{
    void **list = &recycler.free_lists[bits_for(size)];

    if (memory == NULL)
        return;
    if (size >= RELEASED_SIZE)
        pages_release(memory, size);
    lock_take(&recycler.lock);
    *(void **)memory = *list;
    *list = memory;
    lock_give(&recycler.lock);
}

void recycler_reset(void)
{
    memset(&recycler, 0, sizeof recycler);
}
