#include "inspect/leaks/chunks.h"

#include "base/array.h"

#include <string.h>
#include <sys/param.h>

enum {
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
static uint64_t find_bins_end(struct scan_state *state, const struct maps_entry *data)
{
    for (uint64_t bin = data->end - 2 * ARCH_WORD; bin >= data->start + LISTS_SIZE;
         bin -= ARCH_WORD) {
        if (window_word(&state->window, bin) == bin - CHUNKS_HEADER &&
            window_word(&state->window, bin + ARCH_WORD) == bin - CHUNKS_HEADER)
            return bin + 2 * ARCH_WORD;
    }
    return 0;
}

void chunks_remove_bins(struct scan_state *state)
{
    for (size_t i = 0; i < state->maps.count; i++) {
        const struct maps_entry *entry = &state->maps.entries[i];
        bool is_data = entry->writable && strstr(entry->name, "/libc.so") != NULL;
        uint64_t end = is_data ? find_bins_end(state, entry) : 0;
        struct span lists = {end - LISTS_SIZE, end};

        if (end == 0)
            continue;
        spans_remove(&state->roots, &(struct spans){&lists, 1, 1}, NULL);
        /* No list points to a block's start, so such a word is part of something else. */
        for (uint64_t address = lists.start; address < end; address += ARCH_WORD) {
            uint64_t word = window_word(&state->window, address);
            const struct blocks_item *block = scan_state_block_below(state, word);

            if (block != NULL && block->address == word)
                graph_add_word(&state->graph, word);
        }
    }
}

static uint64_t size_of(struct scan_state *state, uint64_t chunk)
{
    return window_word(&state->window, chunk + ARCH_WORD) & ~(uint64_t)FLAGS;
}

uint64_t chunks_usable_size(struct scan_state *state, const struct blocks_item *block)
{
    uint64_t usable = size_of(state, block->address - CHUNKS_HEADER) - ARCH_WORD;

    return usable - block->size < 2 * ARCH_PAGE ? usable : 0;
}

/* A chunk in a thread's cache or a fast bin is free, though its neighbour says otherwise. */
static bool is_cached(struct scan_state *state, uint64_t block)
{
    uint64_t next = window_word(&state->window, block) ^ block >> LINK_SHIFT;

    return next == 0 || (next % ALIGNMENT == 0 && spans_contain(&state->heaps.arenas, next));
}

static void add_if_in_use(struct scan_state *state, uint64_t chunk, uint64_t size)
{
    struct blocks *unseen = &state->unseen;
    struct blocks_item block = {.address = chunk + CHUNKS_HEADER};

    if (is_cached(state, block.address) ||
        !(window_word(&state->window, chunk + size + ARCH_WORD) & PREVIOUS_IN_USE))
        return;
    block.size = (size - ARCH_WORD) & ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1);
    ARRAY_PUSH(unseen, block);
}

/* Whether chunks fill the gap. A heap may end in two markers, or in pages that it gave back. */
static bool follow_chunks(struct scan_state *state, struct span gap, bool ends_heap)
{
    for (uint64_t chunk = gap.start, size; chunk != gap.end; chunk += size) {
        size = size_of(state, chunk);
        if (size < SMALLEST || size % ALIGNMENT != 0 || size > gap.end - chunk)
            return ends_heap && (gap.end - chunk <= SMALLEST ||
                                 spans_bytes_within(&state->window.written, chunk, gap.end) == 0);
        if (!ends_heap || chunk + size < gap.end)
            add_if_in_use(state, chunk, size);
    }
    return true;
}

/* `before` is NULL for the first gap of a heap. */
static void walk_gap(struct scan_state *state, const struct blocks_item *before, struct span gap,
                     bool ends_heap)
{
    size_t known = state->unseen.count;

    if (before != NULL) {
        uint64_t usable = chunks_usable_size(state, before);

        gap.start = before->address +
                    (usable != 0 ? usable - ARCH_WORD : before->size / ARCH_WORD * ARCH_WORD);
    }
    if (gap.start < gap.end && !follow_chunks(state, gap, ends_heap)) {
        state->unseen.count = known;
        spans_add(&state->roots, gap.start + (before != NULL ? ARCH_WORD : 0),
                  gap.end + (ends_heap ? 0 : ARCH_WORD));
    }
}

/* `heap` begins with a chunk. */
static void walk_heap(struct scan_state *state, struct span heap)
{
    const struct blocks *blocks = &state->graph.nodes;
    size_t first = graph_rank(blocks->items, blocks->count, heap.start - 1);
    size_t last = graph_rank(blocks->items, blocks->count, heap.end - 1);
    const struct blocks_item *before = NULL;

    /* Another allocator has taken the brk heap, as tcmalloc does. */
    if (first < last && !state->malloc_is_glibc)
        return;
    for (size_t i = first; i < last; before = &blocks->items[i++]) {
        uint64_t chunk = blocks->items[i].address - CHUNKS_HEADER;

        /* Most blocks leave no room for a chunk between them, and nothing need be read. */
        if (before == NULL || chunk >= blocks_end(before) - ARCH_WORD + SMALLEST)
            walk_gap(state, before, (struct span){heap.start, chunk}, false);
    }
    walk_gap(state, before, heap, true);
}

/* Each begins with a header, which the first of an arena's heaps follows with the arena. */
static void walk_secondaries(struct scan_state *state, struct span heaps)
{
    for (uint64_t start = heaps.start; start < heaps.end; start += SECONDARY_SIZE) {
        uint64_t arena = window_word(&state->window, start);
        uint64_t first = arena - start < ARCH_PAGE ? arena + ARENA_SIZE : start + SECONDARY_HEADER;

        walk_heap(state, (struct span){roundup(first, (uint64_t)ALIGNMENT),
                                       MIN(start + SECONDARY_SIZE, heaps.end)});
    }
}

void chunks_walk(struct scan_state *state)
{
    for (size_t i = 0; i < state->heaps.arenas.count; i++) {
        struct span span = state->heaps.arenas.items[i];
        const struct maps_entry *entry = maps_find(&state->maps, span.start);

        if (entry != NULL && strcmp(entry->name, "[heap]") == 0)
            walk_heap(state, (struct span){roundup(span.start, (uint64_t)ALIGNMENT), span.end});
        else
            walk_secondaries(state, span);
    }
}
