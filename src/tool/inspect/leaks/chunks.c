#include "inspect/leaks/chunks.h"

#include "base/array.h"

enum {
    LINK_SHIFT = 12,    /* a cached chunk's link is XORed with its own address, shifted so */
    GAPS_PER_THREAD = 2 /* that one call of malloc, realloc or free can have in disorder */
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

/* A chunk in a thread's cache or a fast bin is free, though its neighbour says otherwise. */
static bool is_cached(struct scan_state *state, uint64_t block)
{
    uint64_t next = window_word(&state->window, block) ^ block >> LINK_SHIFT;

    return next == 0 || (next % GLIBC_ALIGNMENT == 0 && spans_contain(&state->heaps.arenas, next));
}

static void add_if_in_use(struct scan_state *state, uint64_t chunk, uint64_t size)
{
    struct blocks *unseen = &state->unseen;
    struct blocks_item block = {.address = chunk + CHUNKS_HEADER};

    if (is_cached(state, block.address) ||
        !(header_of(state, chunk + size) & GLIBC_PREVIOUS_IN_USE))
        return;
    block.size = (size - ARCH_WORD) & ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1);
    ARRAY_PUSH(unseen, block);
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

void chunks_walk(struct scan_state *state)
{
    size_t disordered = 0, excused = 0;

    heaps_check(&state->heaps, &state->tracker, &state->graph.nodes);
    for (size_t i = 0; i < state->heaps.rows.count; i++)
        disordered += walk_heap(state, state->heaps.rows.items[i]);
    for (size_t i = 0; i < state->stop->count; i++)
        excused += scan_state_is_running(state, &state->stop->threads[i]) ? GAPS_PER_THREAD : 0;
    if (disordered > excused)
        note_wrong_header(state);
}
