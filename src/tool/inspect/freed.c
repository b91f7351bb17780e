#include "inspect/freed.h"

#include "base/array.h"
#include "inspect/caches.h"
#include "proc/peek.h"

enum { MAX_ARENAS = 1 << 14, BIN_TRIES = 20 };

static int compare_numbers(const void *left, const void *right)
{
    return array_order(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool has(const struct freed_numbers *numbers, uint64_t number)
{
    return ARRAY_FIND(&number, numbers->items, numbers->count, compare_numbers) != NULL;
}

/* Returns whether the list ends as it should. A damaged one may be a ring, which a mark that moves
 * on at each power of two finds. */
static bool follow_bin(struct freed *freed, struct peek *peek, const struct window *window,
                       const struct heaps *heaps, uint64_t address, uint64_t size, bool is_plain)
{
    for (uint64_t count = 1, mark = 0; address != 0; count++) {
        uint64_t block = address + sizeof(struct glibc_chunk);
        struct freed_chunk chunk;

        if (address == mark || !spans_contain(&heaps->arenas, address) ||
            !spans_contain(&window->written, address) || !spans_contain(&window->written, block) ||
            !peek_read(peek, address, &chunk, sizeof chunk) ||
            glibc_size(chunk.header.size_and_flags) != size)
            return false;
        ARRAY_PUSH(&freed->fast, address);
        mark = (count & (count - 1)) == 0 ? address : mark;
        address = is_plain ? chunk.link : glibc_reveal(block, chunk.link);
    }
    return true;
}

/* A running process takes chunks from the front meanwhile, and then the bin is read again. A list
 * ends as it should only if its links are taken in the right way. */
static void add_bin(struct freed *freed, const struct window *window, const struct maps *maps,
                    const struct heaps *heaps, uint64_t arena, size_t bin)
{
    size_t known = freed->fast.count;
    struct glibc_lists lists;

    for (int tries = 0; tries < BIN_TRIES && glibc_read_lists(window->remote, arena, &lists);
         tries++) {
        struct peek peek;

        peek_open(&peek, window->remote, maps);

        bool is_whole = follow_bin(freed, &peek, window, heaps, lists.fast[bin],
                                   GLIBC_SMALLEST_CHUNK + bin * GLIBC_ALIGNMENT,
                                   heaps->is_old && tries % 2 == 1);

        peek_close(&peek);
        if (is_whole)
            return;
        freed->fast.count = known;
    }
    freed->lacks_fast = true;
}

static void add_ring(struct freed *freed, const struct window *window, const struct maps *maps,
                     const struct heaps *heaps, uint64_t first)
{
    struct glibc_lists lists;
    uint64_t arena = first;

    while (freed->arenas.count < MAX_ARENAS && glibc_read_lists(window->remote, arena, &lists)) {
        ARRAY_PUSH(&freed->arenas, arena);
        for (size_t bin = 0; bin < GLIBC_FAST_BINS; bin++) {
            if (lists.fast[bin] != 0)
                add_bin(freed, window, maps, heaps, arena, bin);
        }
        arena = lists.next;
        if (arena == first)
            break;
    }
}

/* The key is a random word in libc's data, and so neither an address nor a small number. */
static void add_keys(struct freed *freed, struct window *window, struct span data)
{
    size_t count;

    for (const uint64_t *words; (words = window_next(window, &data, &count)) != NULL;) {
        for (size_t i = 0; i < count; i++) {
            if (words[i] >> arch.address_bits != 0 && ~words[i] >> arch.address_bits != 0)
                ARRAY_PUSH(&freed->keys, words[i]);
        }
    }
}

void freed_find(struct freed *freed, struct window *window, const struct maps *maps,
                const struct heaps *heaps)
{
    *freed = (struct freed){0};
    for (size_t i = 0; i < heaps->main_arenas.count; i++) {
        add_ring(freed, window, maps, heaps, heaps->main_arenas.items[i].start);
        add_keys(freed, window, glibc_data_around(maps, heaps->main_arenas.items[i].start));
    }
    if (heaps->is_old)
        caches_find(&freed->cached, window, heaps);
    ARRAY_SORT(freed->cached.items, freed->cached.count, compare_numbers);
    ARRAY_SORT(freed->arenas.items, freed->arenas.count, compare_numbers);
    ARRAY_SORT(freed->fast.items, freed->fast.count, compare_numbers);
    ARRAY_SORT(freed->keys.items, freed->keys.count, compare_numbers);
}

void freed_free(struct freed *freed)
{
    free(freed->arenas.items);
    free(freed->fast.items);
    free(freed->keys.items);
    free(freed->cached.items);
    *freed = (struct freed){0};
}

bool freed_is_fast(const struct freed *freed, uint64_t chunk)
{
    return has(&freed->fast, chunk);
}

/* malloc clears the key as it hands a block out. */
bool freed_is_cached(const struct freed *freed, const struct heaps *heaps, uint64_t block,
                     uint64_t link, uint64_t key)
{
    if (heaps->is_old)
        return has(&freed->cached, block);
    return key >> arch.address_bits != 0 && freed_may_be_link(heaps, block, link) &&
           has(&freed->keys, key);
}
