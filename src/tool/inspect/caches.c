#include "inspect/caches.h"

#include "base/array.h"

#include <string.h>

enum { BINS = 64, TRIES = 6 };

/* A cache is the counts and then the heads. A count has one byte before 2.30, and then two. */
static size_t count_size_of(uint64_t size_and_flags)
{
    for (size_t size = 1; size <= sizeof(uint16_t); size++) {
        if (glibc_size(size_and_flags) == glibc_chunk_for(BINS * (size + ARCH_WORD)))
            return size;
    }
    return 0;
}

struct search {
    struct freed_numbers *blocks;
    const struct window *window;
    const struct heaps *heaps;
};

static bool read_chunk(const struct search *search, uint64_t block, struct freed_chunk *chunk)
{
    uint64_t address = block - sizeof chunk->header;

    return block % GLIBC_ALIGNMENT == 0 && spans_contain(&search->heaps->arenas, address) &&
           spans_contain(&search->window->written, address) &&
           spans_contain(&search->window->written, block) &&
           remote_read(search->window->remote, address, chunk, sizeof *chunk);
}

static bool follow(const struct search *search, uint64_t block, size_t bin, size_t count,
                   bool is_plain)
{
    size_t known = search->blocks->count, length = 0;
    struct freed_chunk chunk;

    for (; length < count && read_chunk(search, block, &chunk) &&
           glibc_size(chunk.header.size_and_flags) == GLIBC_SMALLEST_CHUNK + bin * GLIBC_ALIGNMENT;
         length++) {
        ARRAY_PUSH(search->blocks, block);
        block = is_plain ? chunk.link : glibc_reveal(block, chunk.link);
    }
    if (block == 0 && length == count)
        return true;
    search->blocks->count = known;
    return false;
}

struct cache {
    uint16_t counts[BINS];
    uint64_t heads[BINS];
};

/* Nearly any other block of that size has some word that leads nowhere, or a count with no list. */
static bool read_cache(const struct search *search, uint64_t address, size_t count_size,
                       struct cache *cache)
{
    uint8_t bytes[sizeof *cache];
    size_t size = BINS * (count_size + ARCH_WORD);

    if (spans_bytes_within(&search->window->written, address, address + size) != size ||
        !remote_read(search->window->remote, address, bytes, size))
        return false;
    memcpy(cache->heads, bytes + BINS * count_size, sizeof cache->heads);
    for (size_t bin = 0; bin < BINS; bin++) {
        cache->counts[bin] = 0;
        memcpy(&cache->counts[bin], bytes + bin * count_size, count_size);
        if (cache->heads[bin] == 0 ? cache->counts[bin] > 1
                                   : !spans_contain(&search->heaps->arenas, cache->heads[bin]))
            return false;
    }
    return true;
}

/* A running thread may change a list meanwhile, and then the cache is read again. Its links are
 * taken as hidden and as plain by turns. */
static void add_cache(const struct search *search, uint64_t address, size_t count_size)
{
    size_t known = search->blocks->count;
    uint64_t left = UINT64_MAX; /* a bit for each bin */
    struct cache cache;

    for (int tries = 0;
         tries < TRIES && left != 0 && read_cache(search, address, count_size, &cache); tries++) {
        for (size_t bin = 0; bin < BINS; bin++) {
            if (left >> bin & 1 &&
                follow(search, cache.heads[bin], bin, cache.counts[bin], tries % 2 == 1))
                left &= ~(UINT64_C(1) << bin);
        }
    }
    /* One list may be in flux. With more, it is an array of the program's own. */
    if (__builtin_popcountll(left) > 1)
        search->blocks->count = known;
}

void caches_find(struct freed_numbers *blocks, struct window *window, const struct heaps *heaps)
{
    const struct search search = {blocks, window, heaps};

    for (size_t row = 0; row < heaps->rows.count; row++) {
        struct span rest = heaps->rows.items[row];
        size_t count;

        for (const uint64_t *words; (words = window_next(window, &rest, &count)) != NULL;) {
            for (size_t i = 0; i < count; i++) {
                uint64_t after = rest.start - (count - 1 - i) * ARCH_WORD;

                if (after % GLIBC_ALIGNMENT == 0 && count_size_of(words[i]) != 0)
                    add_cache(&search, after, count_size_of(words[i]));
            }
        }
    }
}
