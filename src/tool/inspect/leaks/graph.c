#include "inspect/leaks/graph.h"

#include "base/array.h"

#include <stdlib.h>
#include <sys/param.h>

/* A search looks first at every STRIDEth node, in a copy that is small enough to stay cached. */
enum { STRIDE = 64, BATCH = 32 };

struct marker {
    const struct graph *graph;
    uint8_t *verdicts;
    uint32_t *pending; /* a list may be millions deep, so there is no recursion */
    size_t pending_count, pending_capacity;
};

size_t graph_rank(const struct blocks_item *nodes, size_t count, uint64_t address)
{
    size_t low = 0;

    if (count == 0)
        return 0;
    for (; count > 1; count -= count / 2)
        low += nodes[low + count / 2].address <= address ? count / 2 : 0;
    return low + (nodes[low].address <= address);
}

/* Moves each index to the last of `width` items, from there on, that starts at or below its word.
 * The searches take each step together, so that their waits for memory overlap. */
static void narrow(const struct blocks *list, size_t width, const uint64_t *words, size_t *found,
                   size_t count)
{
    for (; width > 1; width -= width / 2) {
        for (size_t i = 0; i < count; i++) {
            size_t next = MIN(found[i] + width / 2, list->count - 1);

            /* Arithmetic, since a branch would be mispredicted half the time. */
            found[i] += (next - found[i]) * (list->items[next].address <= words[i]);
        }
    }
}

static void resolve_batch(const struct graph *graph, const struct blocks *samples,
                          const uint64_t *words, uint32_t *targets, size_t count)
{
    const struct blocks *nodes = &graph->nodes;
    size_t found[BATCH] = {0};

    narrow(samples, samples->count, words, found, count);
    for (size_t i = 0; i < count; i++)
        found[i] *= STRIDE;
    narrow(nodes, STRIDE, words, found, count);
    for (size_t i = 0; i < count; i++) {
        const struct blocks_item *node = &nodes->items[found[i]];
        uint64_t offset = words[i] - node->address;
        bool is_reached = offset == 0 || offset < node->size ||
                          (offset == node->size && graph->marks[found[i]] & GRAPH_KEEPS_END);

        targets[i] = is_reached ? (uint32_t)found[i] : GRAPH_NO_NODE;
    }
}

static void resolve(struct graph *graph)
{
    struct blocks samples = {.count = (graph->nodes.count + STRIDE - 1) / STRIDE};

    graph->targets = memory_allocate(graph->word_count, sizeof *graph->targets);
    samples.items = memory_allocate(samples.count, sizeof *samples.items);
    for (size_t i = 0; i < samples.count; i++)
        samples.items[i] = graph->nodes.items[i * STRIDE];
    for (size_t i = 0; i < graph->word_count; i += BATCH)
        resolve_batch(graph, &samples, graph->words + i, graph->targets + i,
                      MIN(graph->word_count - i, BATCH));
    blocks_free(&samples);
}

static void follow(struct marker *marker, size_t from, size_t to, uint8_t verdict)
{
    for (size_t i = from; i < to; i++) {
        uint32_t node = marker->graph->targets[i];

        if (node == GRAPH_NO_NODE || marker->verdicts[node] != GRAPH_UNREACHED)
            continue;
        marker->verdicts[node] = verdict;
        ARRAY_APPEND(marker->pending, marker->pending_count, marker->pending_capacity, node);
    }
}

/* Gives the verdict to all that the words lead to, and that has none yet. */
static void mark(struct marker *marker, size_t from, size_t to, uint8_t verdict)
{
    const size_t *first_word = marker->graph->first_word;

    follow(marker, from, to, verdict);
    while (marker->pending_count > 0) {
        size_t node = marker->pending[--marker->pending_count];

        follow(marker, first_word[node], first_word[node + 1], verdict);
    }
}

static void mark_lost(struct marker *marker, size_t node)
{
    const size_t *first_word = marker->graph->first_word;

    marker->verdicts[node] = GRAPH_LOST;
    mark(marker, first_word[node], first_word[node + 1], GRAPH_INDIRECT);
}

static void mark_marked(struct marker *marker, enum graph_mark wanted, uint8_t verdict)
{
    const struct graph *graph = marker->graph;

    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (graph->marks[i] & wanted && marker->verdicts[i] == GRAPH_UNREACHED) {
            marker->verdicts[i] = verdict;
            mark(marker, graph->first_word[i], graph->first_word[i + 1], verdict);
        }
    }
}

/* The first pass finds candidates, of which only a later one can lead to an earlier one. So the
 * second starts afresh from the last, and passes by those that have been reached by then. */
static void judge_unreached(struct marker *marker)
{
    const struct blocks *nodes = &marker->graph->nodes;
    bool *is_candidate = memory_allocate(nodes->count, sizeof *is_candidate);

    for (size_t i = 0; i < nodes->count; i++) {
        is_candidate[i] = marker->verdicts[i] == GRAPH_UNREACHED && nodes->items[i].site != 0;
        if (is_candidate[i])
            mark_lost(marker, i);
    }
    for (size_t i = 0; i < nodes->count; i++) {
        if (graph_is_lost(marker->verdicts[i]))
            marker->verdicts[i] = GRAPH_UNREACHED;
    }
    for (size_t i = nodes->count; i-- > 0;) {
        if (is_candidate[i] && marker->verdicts[i] == GRAPH_UNREACHED)
            mark_lost(marker, i);
    }
    free(is_candidate);
}

uint8_t *graph_judge(struct graph *graph)
{
    struct marker marker = {.graph = graph};

    marker.verdicts = memory_allocate(graph->nodes.count, sizeof *marker.verdicts);
    if (graph->nodes.count == 0)
        return marker.verdicts;
    if (graph->targets == NULL)
        resolve(graph);
    mark(&marker, 0, graph->first_word[0], GRAPH_REACHABLE);
    mark_marked(&marker, GRAPH_IS_ROOT, GRAPH_REACHABLE);
    mark_marked(&marker, GRAPH_IS_IGNORED, GRAPH_IGNORED);
    judge_unreached(&marker);
    free(marker.pending);
    return marker.verdicts;
}

void graph_add_word(struct graph *graph, uint64_t word)
{
    ARRAY_APPEND(graph->words, graph->word_count, graph->word_capacity, word);
}

void graph_free(struct graph *graph)
{
    blocks_free(&graph->nodes);
    free(graph->words);
    free(graph->first_word);
    free(graph->marks);
    free(graph->targets);
    *graph = (struct graph){0};
}
