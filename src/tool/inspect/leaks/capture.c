#include "inspect/leaks/capture.h"

#include "base/memory.h"
#include "inspect/leaks/chunks.h"
#include "inspect/leaks/roots.h"

#include <stdlib.h>
#include <sys/param.h>

enum { COARSE_BITS = 24 };
enum { HAS_NODES = 1 << 0, HAS_DEAD_STACK = 1 << 1, HAS_TRACKER = 1 << 2 };

#define COARSE_SIZE ((GRAPH_ADDRESS_MASK >> COARSE_BITS) + 1)

struct capture {
    struct scan_state *state;
    uint8_t *coarse_map; /* what lies in each 16 MiB of address space */
    uint64_t lowest;     /* address of a node; small numbers are the commonest words */
};

/* Merges from the back, in place. */
static void add_nodes(struct blocks *nodes, const struct blocks_item *more, size_t count)
{
    size_t left = nodes->count;

    nodes->count += count;
    nodes->items = memory_grow(nodes->items, &nodes->capacity, nodes->count, sizeof *more);
    while (count > 0) {
        size_t place = left + count - 1;
        bool takes_old = left > 0 && nodes->items[left - 1].address > more[count - 1].address;

        nodes->items[place] = takes_old ? nodes->items[--left] : more[--count];
    }
}

static void add_dead_stack_nodes(struct scan_state *state)
{
    struct blocks_item *more = memory_allocate(state->dead_stack.count, sizeof *more);

    for (size_t i = 0; i < state->dead_stack.count; i++) {
        struct span span = state->dead_stack.items[i];

        more[i].address = span.start;
        more[i].size = (span.end - span.start) & BLOCKS_SIZE_MASK;
    }
    add_nodes(&state->graph.nodes, more, state->dead_stack.count);
    free(more);
}

static void mark_coarse(struct capture *capture, uint64_t start, uint64_t end, uint8_t mark)
{
    for (uint64_t i = start >> COARSE_BITS; i <= end >> COARSE_BITS && i < COARSE_SIZE; i++)
        capture->coarse_map[i] |= mark;
}

/* `word` lies in the window. */
static uint64_t word_after(const struct scan_state *state, const uint64_t *word)
{
    const struct window *window = &state->window;
    uint64_t place = window->held.start + (uint64_t)(word + 1 - window->words) * ARCH_WORD,
             next = 0;

    if (place < window->held.end)
        return word[1];
    if (spans_contain(&window->written, place))
        remote_read(&state->remote, place, &next, sizeof next);
    return next;
}

/* Stale pointers into returned frames abound. But a fiber or a signal handler may run on an array
 * in its thread's own stack, with live frames below. Their saved context, like any ucontext_t, has
 * the stack pointer followed by the instruction pointer. */
static bool is_stale(const struct scan_state *state, const uint64_t *word)
{
    if (!spans_contain(&state->dead_stack, *word & GRAPH_ADDRESS_MASK))
        return false;
    if (*word % ARCH_WORD != 0 || !spans_contain(&state->window.written, *word))
        return true;

    const struct maps_entry *entry = maps_find(&state->maps, word_after(state, word));

    return entry == NULL || !entry->executable;
}

/* jemalloc caches in each thread's TLS where its table for a GiB of addresses lies: the first of
 * those addresses, and then the table's, which is in its own memory and in no block. */
static bool is_cache_key(const struct scan_state *state, const uint64_t *word)
{
    if (*word % (1 << 30) != 0 || tracker_serves_glibc(&state->tracker))
        return false;

    uint64_t table = word_after(state, word);
    const struct blocks_item *block = scan_state_block_below(state, table);

    return table % 64 == 0 && spans_contain(&state->heaps.all, table) &&
           (block == NULL || table > blocks_end(block));
}

static void capture_range(const struct capture *capture, struct span range)
{
    struct scan_state *state = capture->state;
    const uint64_t mask = GRAPH_ADDRESS_MASK;
    size_t count;

    range =
        (struct span){roundup(range.start, sizeof(uint64_t)), range.end / ARCH_WORD * ARCH_WORD};
    for (const uint64_t *words; (words = window_next(&state->window, &range, &count)) != NULL;) {
        for (size_t i = 0; i < count; i++) {
            uint64_t address = words[i] & mask;
            uint8_t marks = capture->coarse_map[address >> COARSE_BITS];

            if (marks & HAS_TRACKER)
                roots_add_if_launch(state, address);
            if (marks & HAS_NODES && address >= capture->lowest &&
                !(marks & HAS_DEAD_STACK && is_stale(state, &words[i])) &&
                !is_cache_key(state, &words[i]))
                graph_add_word(&state->graph, address);
        }
    }
}

/* Programs use all that malloc_usable_size allows. jemalloc has four sizes for each doubling, and
 * the others have more. A block that glibc mapped on its own ends with a page. */
static uint64_t usable_size(struct scan_state *state, const struct blocks_item *block)
{
    uint64_t size = block->size;

    if (block->site == 0)
        return size;
    if (state->malloc_is_glibc && spans_contain(&state->heaps.arenas, block->address)) {
        uint64_t usable = chunks_usable_size(state, block);

        if (usable != 0)
            return usable;
    }
    if (tracker_serves_glibc(&state->tracker))
        return arch_page_up(block->address + size) - block->address;
    if (size <= ARCH_WORD)
        return ARCH_WORD;
    if (state->tracker.flags & LEDGER_ROUNDS_TO_PAGES && size > 4 * arch_page())
        return arch_page_up(size);
    return roundup(size, MAX(UINT64_C(1) << (63 - __builtin_clzll(size - 1)) >> 2, 2 * ARCH_WORD));
}

/* new T[0], of a class with a destructor, is a count of 0 that is padded to T's alignment. The
 * program points just past it. */
static bool may_be_empty_array(struct scan_state *state, const struct blocks_item *block)
{
    return block->site != 0 && state->bare_counts != NULL &&
           state->bare_counts[block->site % REMOTE_LAYOUT_COUNT_SITES] &
               remote_layout_count_bit(block->size) &&
           window_word(&state->window, blocks_end(block) - ARCH_WORD) == 0;
}

void capture_all(struct scan_state *state)
{
    struct graph *graph = &state->graph;
    const struct blocks *nodes = &graph->nodes;
    struct capture capture = {state, memory_allocate(COARSE_SIZE, 1), 0};

    add_nodes(&graph->nodes, state->unseen.items, state->unseen.count);
    add_dead_stack_nodes(state);
    capture.lowest = nodes->count > 0 ? nodes->items[0].address : 0;
    for (size_t i = 0; i < nodes->count; i++)
        mark_coarse(&capture, nodes->items[i].address, blocks_end(&nodes->items[i]), HAS_NODES);
    for (size_t i = 0; i < state->dead_stack.count; i++)
        mark_coarse(&capture, state->dead_stack.items[i].start, state->dead_stack.items[i].end,
                    HAS_DEAD_STACK);
    for (size_t i = 0; i < state->tracker.spans.count; i++)
        mark_coarse(&capture, state->tracker.spans.items[i].start,
                    state->tracker.spans.items[i].end, HAS_TRACKER);
    spans_tidy(&state->roots);
    for (size_t i = 0; i < state->roots.count; i++)
        capture_range(&capture, state->roots.items[i]);

    graph->first_word = memory_allocate(nodes->count + 1, sizeof *graph->first_word);
    graph->marks = memory_allocate(nodes->count, sizeof *graph->marks);
    for (size_t i = 0; i < nodes->count; i++) {
        const struct blocks_item *node = &nodes->items[i];
        uint64_t end = node->address + usable_size(state, node);

        graph->first_word[i] = graph->word_count;
        capture_range(
            &capture,
            (struct span){node->address, i + 1 < nodes->count ? MIN(end, node[1].address) : end});
        if (may_be_empty_array(state, node))
            graph->marks[i] = GRAPH_KEEPS_END;
    }
    graph->first_word[nodes->count] = graph->word_count;
    free(capture.coarse_map);
}
