#include "inspect/leaks/capture.h"

#include "base/memory.h"
#include "inspect/leaks/chunks.h"
#include "inspect/leaks/roots.h"

#include <stdlib.h>
#include <sys/param.h>

enum { WORD = sizeof(uint64_t), COARSE_BITS = 24 };
enum { HAS_NODES = 1 << 0, HAS_DEAD_STACK = 1 << 1, HAS_TRACKER = 1 << 2 };

#define DISTRICTS ((GRAPH_ADDRESS_MASK >> COARSE_BITS) + 1)

struct capture {
    struct scan_state *scan;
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

static void add_dormant_nodes(struct scan_state *scan)
{
    struct blocks_item *more = memory_allocate(scan->dead_stack.count, sizeof *more);

    for (size_t i = 0; i < scan->dead_stack.count; i++) {
        struct span span = scan->dead_stack.items[i];

        more[i].address = span.start;
        more[i].size = (span.end - span.start) & ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1);
    }
    add_nodes(&scan->graph.nodes, more, scan->dead_stack.count);
    free(more);
}

static void mark_districts(struct capture *capture, uint64_t start, uint64_t end, uint8_t mark)
{
    for (uint64_t i = start >> COARSE_BITS; i <= end >> COARSE_BITS && i < DISTRICTS; i++)
        capture->coarse_map[i] |= mark;
}

/* Stale pointers into returned frames abound. But a fiber or a signal handler may run on an array
 * in its thread's own stack, with live frames below. Their saved context, like any ucontext_t, has
 * the stack pointer followed by the instruction pointer. `word` lies in the window. */
static bool is_stale(const struct scan_state *scan, const uint64_t *word)
{
    const struct window *window = &scan->window;
    uint64_t place = window->held.start + (uint64_t)(word + 1 - window->words) * WORD, next = 0;

    if (!spans_contain(&scan->dead_stack, *word & GRAPH_ADDRESS_MASK))
        return false;
    if (*word % WORD != 0 || !spans_contain(&window->written, *word))
        return true;
    if (place < window->held.end)
        next = word[1];
    else if (spans_contain(&window->written, place))
        remote_read(&scan->remote, place, &next, sizeof next);

    const struct maps_entry *entry = maps_find(&scan->maps, next);

    return entry == NULL || !entry->executable;
}

static void capture_range(const struct capture *capture, struct span range)
{
    struct scan_state *scan = capture->scan;
    size_t count;

    range = (struct span){roundup(range.start, sizeof(uint64_t)), range.end / WORD * WORD};
    for (const uint64_t *words; (words = window_next(&scan->window, &range, &count)) != NULL;) {
        for (size_t i = 0; i < count; i++) {
            uint64_t address = words[i] & GRAPH_ADDRESS_MASK;
            uint8_t marks = capture->coarse_map[address >> COARSE_BITS];

            if (marks & HAS_TRACKER)
                roots_add_if_launch(scan, address);
            if (marks & HAS_NODES && address >= capture->lowest &&
                !(marks & HAS_DEAD_STACK && is_stale(scan, &words[i])))
                graph_add_word(&scan->graph, address);
        }
    }
}

/* Programs use all that malloc_usable_size allows. jemalloc has four sizes for each doubling, and
 * the others have more. A block that glibc mapped on its own ends with a page. */
static uint64_t usable_size(struct scan_state *scan, const struct blocks_item *block)
{
    uint64_t size = block->size;

    if (block->site == 0)
        return size;
    if (scan->malloc_is_glibc && spans_contain(&scan->heaps.arenas, block->address)) {
        uint64_t usable = chunks_usable_size(scan, block);

        if (usable != 0)
            return usable;
    }
    if (tracker_serves_glibc(&scan->tracker))
        return spans_page_up(block->address + size) - block->address;
    if (size <= WORD)
        return WORD;
    return roundup(size, MAX(UINT64_C(1) << (63 - __builtin_clzll(size - 1)) >> 2, 2 * WORD));
}

void capture_all(struct scan_state *scan)
{
    struct graph *graph = &scan->graph;
    const struct blocks *nodes = &graph->nodes;
    struct capture capture = {scan, memory_allocate(DISTRICTS, 1), 0};

    add_nodes(&graph->nodes, scan->unseen.items, scan->unseen.count);
    add_dormant_nodes(scan);
    capture.lowest = nodes->count > 0 ? nodes->items[0].address : 0;
    for (size_t i = 0; i < nodes->count; i++)
        mark_districts(&capture, nodes->items[i].address, blocks_end(&nodes->items[i]), HAS_NODES);
    for (size_t i = 0; i < scan->dead_stack.count; i++)
        mark_districts(&capture, scan->dead_stack.items[i].start, scan->dead_stack.items[i].end,
                       HAS_DEAD_STACK);
    for (size_t i = 0; i < scan->tracker.spans.count; i++)
        mark_districts(&capture, scan->tracker.spans.items[i].start,
                       scan->tracker.spans.items[i].end, HAS_TRACKER);
    spans_tidy(&scan->roots);
    for (size_t i = 0; i < scan->roots.count; i++)
        capture_range(&capture, scan->roots.items[i]);

    graph->first_word = memory_allocate(nodes->count + 1, sizeof *graph->first_word);
    for (size_t i = 0; i < nodes->count; i++) {
        const struct blocks_item *node = &nodes->items[i];
        uint64_t end = node->address + usable_size(scan, node);

        graph->first_word[i] = graph->word_count;
        capture_range(
            &capture,
            (struct span){node->address, i + 1 < nodes->count ? MIN(end, node[1].address) : end});
    }
    graph->first_word[nodes->count] = graph->word_count;
    free(capture.coarse_map);
}
