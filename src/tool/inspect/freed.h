/* The chunks of glibc's malloc that are free although no header says so: the top of each arena, and
 * those that wait in a fast bin or in a thread's cache. */
#ifndef NMT_INSPECT_FREED_H
#define NMT_INSPECT_FREED_H

#include "inspect/heaps.h"
#include "proc/window.h"

/* In order. */
struct freed_numbers {
    uint64_t *items;
    size_t count, capacity;
};

struct freed {
    struct freed_numbers arenas;
    struct freed_numbers fast;   /* the chunks in fast bins */
    struct freed_numbers keys;   /* one of which marks the chunks in threads' caches */
    struct freed_numbers cached; /* or, without such a key, their blocks */
    bool lacks_fast;             /* a bin kept changing, or is damaged or swapped out */
};

/* A chunk, as far as it tells whether it is free. */
struct freed_chunk {
    struct glibc_chunk header;
    uint64_t link, key;
};

void freed_find(struct freed *freed, struct window *window, const struct maps *maps,
                const struct heaps *heaps);
void freed_free(struct freed *freed);

bool freed_is_fast(const struct freed *freed, uint64_t chunk);

/* Whether the block at the address, which begins with these two words, is in a thread's cache. */
bool freed_is_cached(const struct freed *freed, const struct heaps *heaps, uint64_t block,
                     uint64_t link, uint64_t key);

/* Whether the word could link the block to another that waits. A block that was handed out again
 * keeps its link until the program overwrites it. */
static inline bool freed_may_be_link(const struct heaps *heaps, uint64_t block, uint64_t link)
{
    uint64_t next = glibc_reveal(block, link);

    return next == 0 || (next % GLIBC_ALIGNMENT == 0 && spans_contain(&heaps->arenas, next));
}

#endif
