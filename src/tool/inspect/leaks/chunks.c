#include "inspect/leaks/chunks.h"

#include "base/array.h"

enum { GAPS_PER_THREAD = 2 /* that one call of malloc, realloc or free can have in disorder */ };

/* A thread's cache from 2.42. Its large lists are empty unless glibc.malloc.tcache_max is raised.
 */
struct large_cache {
    uint16_t room[76];
    uint64_t small[64], large[12];
};

void chunks_remove_bins(struct scan_state *state)
{
    spans_remove(&state->roots, &state->heaps.main_arenas, NULL);
}

static uint64_t header_of(struct scan_state *state, uint64_t chunk)
{
    return window_word(&state->window, chunk + ARCH_WORD);
}

static void note_wrong_header(struct scan_state *state)
{
    if (state->heaps.unknown_layout == NULL && tracker_serves_glibc(&state->tracker))
        state->heaps.unknown_layout = HEAPS_WRONG_HEADER;
}

uint64_t chunks_usable_size(struct scan_state *state, const struct blocks_item *block)
{
    uint64_t usable = glibc_usable_size(block, header_of(state, block->address - CHUNKS_HEADER));

    if (usable == 0)
        note_wrong_header(state);
    return usable;
}

static bool surely_waits(struct scan_state *state, uint64_t chunk)
{
    uint64_t block = chunk + CHUNKS_HEADER;

    return freed_is_fast(&state->freed, chunk) ||
           freed_is_cached(&state->freed, &state->heaps, block, window_word(&state->window, block),
                           window_word(&state->window, block + ARCH_WORD));
}

/* A block from before an attach is a root, so only what surely waits to be used again is left out.
 * And a plain link is no sign, since it looks like any pointer. */
static bool needs_lists(const struct scan_state *state)
{
    return state->tracker.flags & LEDGER_ATTACHED || state->heaps.is_old;
}

/* A chunk in a thread's cache or a fast bin is free, though its neighbour says otherwise. */
static void add_if_in_use(struct scan_state *state, uint64_t chunk, uint64_t size)
{
    struct blocks_item block = {chunk + CHUNKS_HEADER, (size - ARCH_WORD) & BLOCKS_SIZE_MASK, 0};
    bool waits =
        state->heaps.is_old ||
        freed_may_be_link(&state->heaps, block.address, window_word(&state->window, block.address));

    if (waits && needs_lists(state))
        waits = surely_waits(state, chunk);
    if (waits || !(header_of(state, chunk + size) & GLIBC_PREVIOUS_IN_USE))
        return;
    if (state->tracker.flags & LEDGER_ATTACHED)
        spans_add(&state->roots, chunk + ARCH_WORD, chunk + size + ARCH_WORD);
    else
        ARRAY_PUSH(&state->unseen, block);
}

/* Returns how far chunks fill the gap. A heap ends in its top, or in up to three fences. */
static uint64_t follow_chunks(struct scan_state *state, struct span gap, bool ends_heap)
{
    for (uint64_t chunk = gap.start, size; chunk != gap.end; chunk += size) {
        size = glibc_size(header_of(state, chunk));
        if (size < GLIBC_SMALLEST_CHUNK || size % GLIBC_ALIGNMENT != 0 || size > gap.end - chunk) {
            bool is_end =
                ends_heap && (gap.end - chunk <= 3 * GLIBC_FENCE ||
                              spans_bytes_within(&state->window.written, chunk, gap.end) == 0);

            return is_end ? gap.end : chunk;
        }
        if (!ends_heap || chunk + size < gap.end)
            add_if_in_use(state, chunk, size);
    }
    return gap.end;
}

/* What the program took with sbrk lies before the first chunk, after the top, or after fences. */
static bool may_be_foreign(struct scan_state *state, uint64_t address, bool is_at_edge)
{
    return address >= state->heaps.brk.start && address < state->heaps.brk.end &&
           (is_at_edge || glibc_size(header_of(state, address)) == GLIBC_FENCE);
}

/* `before` is NULL for the first gap of a heap. False if the gap is in disorder. */
static bool walk_gap(struct scan_state *state, const struct blocks_item *before, struct span gap,
                     bool ends_heap)
{
    size_t known = state->unseen.count;

    if (before != NULL) {
        uint64_t usable = chunks_usable_size(state, before);

        gap.start = before->address +
                    (usable != 0 ? usable - ARCH_WORD : before->size / ARCH_WORD * ARCH_WORD);
    }

    uint64_t reached = gap.start < gap.end ? follow_chunks(state, gap, ends_heap) : gap.end;

    if (reached == gap.end)
        return true;
    state->unseen.count = known;
    spans_add(&state->roots, gap.start + (before != NULL ? ARCH_WORD : 0),
              gap.end + (ends_heap ? 0 : ARCH_WORD));
    return may_be_foreign(state, reached, before == NULL || ends_heap);
}

/* `heap` begins with a chunk. Returns how many of its gaps are in disorder. */
static size_t walk_heap(struct scan_state *state, struct span heap)
{
    const struct blocks *blocks = &state->graph.nodes;
    size_t first = graph_rank(blocks->items, blocks->count, heap.start - 1);
    size_t last = graph_rank(blocks->items, blocks->count, heap.end - 1);
    const struct blocks_item *before = NULL;
    size_t disordered = 0;

    /* Another allocator has taken the brk heap, as tcmalloc does. */
    if (first < last && !state->malloc_is_glibc)
        return 0;
    for (size_t i = first; i < last; before = &blocks->items[i++]) {
        uint64_t chunk = blocks->items[i].address - CHUNKS_HEADER;

        /* Most blocks leave no room for a chunk between them, and nothing need be read. */
        if (before == NULL || chunk >= blocks_end(before) - ARCH_WORD + GLIBC_SMALLEST_CHUNK)
            disordered += !walk_gap(state, before, (struct span){heap.start, chunk}, false);
    }
    return disordered + !walk_gap(state, before, heap, true);
}

/* Adds the mappings of a list's chunks. Only a sound link shows that a chunk is in the list. */
static void follow_cached(struct scan_state *state, uint64_t address, struct spans *mappings)
{
    for (int count = 0; address != 0 && count < UINT16_MAX; count++) {
        struct {
            struct glibc_chunk header;
            uint64_t link;
        } chunk;

        if (!remote_read_if_touched(&state->remote, address - CHUNKS_HEADER, &chunk, sizeof chunk))
            return;

        uint64_t next = glibc_reveal(address, chunk.link);
        struct span mapping = glibc_mapping_of(address - CHUNKS_HEADER, chunk.header);

        if (next % GLIBC_ALIGNMENT != 0 || (next != 0 && maps_find(&state->maps, next) == NULL))
            return;
        spans_add(mappings, mapping.start, mapping.end);
        address = next;
    }
}

/* From 2.43 a freed chunk may keep its own mapping while it waits in a cache. */
static void remove_cached_mappings(struct scan_state *state)
{
    struct spans mappings = {0};

    for (size_t i = 0; i < state->unseen.count; i++) {
        const struct blocks_item *block = &state->unseen.items[i];

        if (block->size - sizeof(struct large_cache) >= GLIBC_SMALLEST_CHUNK)
            continue;
        for (size_t at = offsetof(struct large_cache, large); at < sizeof(struct large_cache);
             at += ARCH_WORD)
            follow_cached(state, window_word(&state->window, block->address + at), &mappings);
    }
    if (mappings.count > 0) {
        spans_tidy(&mappings);
        spans_tidy(&state->roots);
        spans_remove(&state->roots, &mappings, NULL);
    }
    spans_free(&mappings);
}

void chunks_walk(struct scan_state *state)
{
    size_t disordered = 0, excused = 0;

    heaps_check(&state->heaps, &state->tracker, &state->graph.nodes);
    if (needs_lists(state))
        freed_find(&state->freed, &state->window, &state->maps, &state->heaps);
    for (size_t i = 0; i < state->heaps.rows.count; i++)
        disordered += walk_heap(state, state->heaps.rows.items[i]);
    for (size_t i = 0; i < state->stop->count; i++)
        excused += scan_state_is_running(state, &state->stop->threads[i]) ? GAPS_PER_THREAD : 0;
    if (disordered > excused)
        note_wrong_header(state);
    remove_cached_mappings(state);
}
