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
        more[i].size = (span.end - span.start) & ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1);
    }
    add_nodes(&state->graph.nodes, more, state->dead_stack.count);
    free(more);
}

static void mark_coarse(struct capture *capture, uint64_t start, uint64_t end, uint8_t mark)
{
    for (uint64_t i = start >> COARSE_BITS; i <= end >> COARSE_BITS && i < COARSE_SIZE; i++)
        capture->coarse_map[i] |= mark;
}

/* Stale pointers into returned frames abound. But a fiber or a signal handler may run on an array
 * in its thread's own stack, with live frames below. Their saved context, like any ucontext_t, has
 * the stack pointer followed by the instruction pointer. `word` lies in the window. */
static bool is_stale(const struct scan_state *state, const uint64_t *word)
{
    const struct window *window = &state->window;
    uint64_t place = window->held.start + (uint64_t)(word + 1 - window->words) * ARCH_WORD,
             next = 0;

    if (!spans_contain(&state->dead_stack, *word & GRAPH_ADDRESS_MASK))
        return false;
    if (*word % ARCH_WORD != 0 || !spans_contain(&window->written, *word))
        return true;
    if (place < window->held.end)
        next = word[1];
    else if (spans_contain(&window->written, place))
        remote_read(&state->remote, place, &next, sizeof next);

    const struct maps_entry *entry = maps_find(&state->maps, next);

    return entry == NULL || !entry->executable;
}

static void capture_range(const struct capture *capture, struct span range)
{
    struct scan_state *state = capture->state;
    size_t count;

    range =
        (struct span){roundup(range.start, sizeof(uint64_t)), range.end / ARCH_WORD * ARCH_WORD};
    for (const uint64_t *words; (words = window_next(&state->window, &range, &count)) != NULL;) {
        for (size_t i = 0; i < count; i++) {
            uint64_t address = words[i] & GRAPH_ADDRESS_MASK;
            uint8_t marks = capture->coarse_map[address >> COARSE_BITS];

            if (marks & HAS_TRACKER)
                roots_add_if_launch(state, address);
            if (marks & HAS_NODES && address >= capture->lowest &&
                !(marks & HAS_DEAD_STACK && is_stale(state, &words[i])))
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
    return roundup(size, MAX(UINT64_C(1) << (63 - __builtin_clzll(size - 1)) >> 2, 2 * ARCH_WORD));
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
    for (size_t i = 0; i < nodes->count; i++) {
        const struct blocks_item *node = &nodes->items[i];
        uint64_t end = node->address + usable_size(state, node);

        graph->first_word[i] = graph->word_count;
        capture_range(
            &capture,
            (struct span){node->address, i + 1 < nodes->count ? MIN(end, node[1].address) : end});
    }
    graph->first_word[nodes->count] = graph->word_count;
    free(capture.coarse_map);
}
