#include "inspect/leaks/chunks.h"

#include "base/array.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD = sizeof(uint64_t),
    ALIGNMENT = 16,
    SMALLEST = 32,
    FLAGS = 7,
    PREVIOUS_IN_USE = 1,
    LINK_SHIFT = 12, /* a cached chunk's link is XORed with its own address, shifted so */

    LISTS_SIZE = 2128, /* from an arena's fast bins to the end of its other bins */
    ARENA_SIZE = 2200,
    SECONDARY_HEADER = 48,
    SECONDARY_SIZE = 64 << 20,
};

/* An empty bin is two words that point 16 bytes below it, and the last bin is always empty. */
static uint64_t find_bins_end(struct scan_state *scan, const struct maps_entry *data)
{
    for (uint64_t bin = data->end - 2 * WORD; bin >= data->start + LISTS_SIZE; bin -= WORD) {
        if (window_word(&scan->window, bin) == bin - CHUNKS_HEADER &&
            window_word(&scan->window, bin + WORD) == bin - CHUNKS_HEADER)
            return bin + 2 * WORD;
    }
    return 0;
}

void chunks_remove_bins(struct scan_state *scan)
{
    for (size_t i = 0; i < scan->maps.count; i++) {
        const struct maps_entry *entry = &scan->maps.entries[i];
        bool is_data = entry->writable && strstr(entry->name, "/libc.so") != NULL;
        uint64_t end = is_data ? find_bins_end(scan, entry) : 0;
        struct span lists = {end - LISTS_SIZE, end};

        if (end == 0)
            continue;
        spans_remove(&scan->roots, &(struct spans){&lists, 1, 1}, NULL);
        /* No list points to a block's start, so such a word is part of something else. */
        for (uint64_t address = lists.start; address < end; address += WORD) {
            uint64_t word = window_word(&scan->window, address);
            const struct blocks_item *block = scan_state_block_below(scan, word);

            if (block != NULL && block->address == word)
                graph_add_word(&scan->graph, word);
        }
    }
}

static uint64_t size_of(struct scan_state *scan, uint64_t chunk)
{
    return window_word(&scan->window, chunk + WORD) & ~(uint64_t)FLAGS;
}

uint64_t chunks_usable_size(struct scan_state *scan, const struct blocks_item *block)
{
    uint64_t usable = size_of(scan, block->address - CHUNKS_HEADER) - WORD;

    return usable - block->size < 2 * SPANS_PAGE ? usable : 0;
}

/* A chunk in a thread's cache or a fast bin is free, though its neighbour says otherwise. */
static bool is_cached(struct scan_state *scan, uint64_t block)
{
    uint64_t next = window_word(&scan->window, block) ^ block >> LINK_SHIFT;

    return next == 0 || (next % ALIGNMENT == 0 && spans_contain(&scan->heaps.arenas, next));
}

static void add_if_in_use(struct scan_state *scan, uint64_t chunk, uint64_t size)
{
    struct blocks *unseen = &scan->unseen;
    struct blocks_item block = {.address = chunk + CHUNKS_HEADER};

    if (is_cached(scan, block.address) ||
        !(window_word(&scan->window, chunk + size + WORD) & PREVIOUS_IN_USE))
        return;
    block.size = (size - WORD) & ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1);
    ARRAY_PUSH(unseen, block);
}

/* Whether chunks fill the gap. A heap may end in two markers, or in pages that it gave back. */
static bool follow_chunks(struct scan_state *scan, struct span gap, bool ends_heap)
{
    for (uint64_t chunk = gap.start, size; chunk != gap.end; chunk += size) {
        size = size_of(scan, chunk);
        if (size < SMALLEST || size % ALIGNMENT != 0 || size > gap.end - chunk)
            return ends_heap && (gap.end - chunk <= SMALLEST ||
                                 spans_bytes_within(&scan->window.written, chunk, gap.end) == 0);
        if (!ends_heap || chunk + size < gap.end)
            add_if_in_use(scan, chunk, size);
    }
    return true;
}

/* `before` is NULL for the first gap of a heap. */
static void walk_gap(struct scan_state *scan, const struct blocks_item *before, struct span gap,
                     bool ends_heap)
{
    size_t known = scan->unseen.count;

    if (before != NULL) {
        uint64_t usable = chunks_usable_size(scan, before);

        gap.start = before->address + (usable != 0 ? usable - WORD : before->size / WORD * WORD);
    }
    if (gap.start < gap.end && !follow_chunks(scan, gap, ends_heap)) {
        scan->unseen.count = known;
        spans_add(&scan->roots, gap.start + (before != NULL ? WORD : 0),
                  gap.end + (ends_heap ? 0 : WORD));
    }
}

/* `heap` begins with a chunk. */
static void walk_heap(struct scan_state *scan, struct span heap)
{
    const struct blocks *blocks = &scan->graph.nodes;
    size_t first = graph_rank(blocks->items, blocks->count, heap.start - 1);
    size_t last = graph_rank(blocks->items, blocks->count, heap.end - 1);
    const struct blocks_item *before = NULL;

    /* Another allocator has taken the brk heap, as tcmalloc does. */
    if (first < last && !scan->malloc_is_glibc)
        return;
    for (size_t i = first; i < last; before = &blocks->items[i++]) {
        uint64_t chunk = blocks->items[i].address - CHUNKS_HEADER;

        /* Most blocks leave no room for a chunk between them, and nothing need be read. */
        if (before == NULL || chunk >= blocks_end(before) - WORD + SMALLEST)
            walk_gap(scan, before, (struct span){heap.start, chunk}, false);
    }
    walk_gap(scan, before, heap, true);
}

/* Each begins with a header, which the first of an arena's heaps follows with the arena. */
static void walk_secondaries(struct scan_state *scan, struct span heaps)
{
    for (uint64_t start = heaps.start; start < heaps.end; start += SECONDARY_SIZE) {
        uint64_t arena = window_word(&scan->window, start);
        uint64_t first = arena - start < SPANS_PAGE ? arena + ARENA_SIZE : start + SECONDARY_HEADER;

        walk_heap(scan, (struct span){roundup(first, (uint64_t)ALIGNMENT),
                                      MIN(start + SECONDARY_SIZE, heaps.end)});
    }
}

void chunks_walk(struct scan_state *scan)
{
    for (size_t i = 0; i < scan->heaps.arenas.count; i++) {
        struct span span = scan->heaps.arenas.items[i];
        const struct maps_entry *entry = maps_find(&scan->maps, span.start);

        if (entry != NULL && strcmp(entry->name, "[heap]") == 0)
            walk_heap(scan, (struct span){roundup(span.start, (uint64_t)ALIGNMENT), span.end});
        else
            walk_secondaries(scan, span);
    }
}
