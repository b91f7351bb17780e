/* The marker against a transitive closure, on seeded random graphs. */
#include "inspect/leaks/graph.h"

#include "inspect/leaks/owners.h"
#include "support/checks.h"

#include <stdlib.h>
#include <string.h>

enum { SITES = 7 };
enum { NODES = 150, ROOTS = NODES /* the row of the roots */, MOST_WORDS = 3, SPACING = 64 };

static bool leads[NODES + 1][NODES];

static void add_words(struct graph *graph, size_t from, unsigned *seed)
{
    for (int left = rand_r(seed) % (MOST_WORDS + 1); left > 0; left--) {
        size_t to = (size_t)rand_r(seed) % NODES;
        uint64_t offset = rand_r(seed) % 2 ? 0 : (uint64_t)rand_r(seed) % SPACING;

        graph->words[graph->word_count++] = graph->nodes.items[to].address + offset;
        leads[from][to] |= offset == 0 || offset < graph->nodes.items[to].size;
    }
}

static struct graph make_graph(unsigned seed)
{
    struct graph graph = {
        .nodes = {calloc(NODES, sizeof *graph.nodes.items), .count = NODES},
        .words = calloc((size_t)(NODES + 1) * MOST_WORDS, sizeof *graph.words),
        .first_word = calloc(NODES + 1, sizeof *graph.first_word),
        .marks = calloc(NODES, 1),
    };

    memset(leads, 0, sizeof leads);
    for (size_t i = 0; i < NODES; i++)
        graph.nodes.items[i] =
            (struct blocks_item){4096 + i * SPACING, rand_r(&seed) % SPACING, 1 + i % SITES};
    add_words(&graph, ROOTS, &seed);
    for (size_t i = 0; i < NODES; i++) {
        graph.first_word[i] = graph.word_count;
        add_words(&graph, i, &seed);
    }
    graph.first_word[NODES] = graph.word_count;
    for (size_t via = 0; via < NODES; via++) {
        for (size_t from = 0; from <= NODES; from++) {
            for (size_t to = 0; leads[from][via] && to < NODES; to++)
                leads[from][to] |= leads[via][to];
        }
    }
    return graph;
}

/* The leader is the first of each cycle, or each lone node, that nothing else leads to. */
static enum graph_verdict expected(size_t node)
{
    if (leads[ROOTS][node])
        return GRAPH_REACHABLE;
    for (size_t other = 0; other < NODES; other++) {
        if (other != node && leads[other][node] && (other < node || !leads[node][other]))
            return GRAPH_INDIRECT;
    }
    return GRAPH_LOST;
}

static void verdicts_match_the_closure(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 60; seed++) {
        struct graph graph = make_graph(seed);
        uint8_t *verdicts = graph_judge(&graph);

        for (size_t i = 0; i < NODES; i++)
            assert_int_equal(verdicts[i], expected(i));
        free(verdicts);
        graph_free(&graph);
    }
}

static uint64_t blocks_hidden_by(const struct verdicts *verdicts, uint32_t site)
{
    uint64_t blocks = 0;

    for (size_t i = 0; i < verdicts->owned_count; i++) {
        const struct profile_owned *owned = &verdicts->owned[i];

        for (uint32_t at = owned->owners; at != PROFILE_NONE; at = verdicts->owned[at].owners)
            blocks +=
                (verdicts->owned[at].site == site) * (owned->lost.blocks + owned->indirect.blocks);
    }
    return blocks;
}

static void a_site_owns_what_ignoring_its_blocks_would_hide(void **state)
{
    (void)state;
    for (unsigned seed = 1; seed <= 60; seed++) {
        struct graph graph = make_graph(seed);
        struct verdicts verdicts = {.items = calloc(SITES, sizeof *verdicts.items), SITES};
        uint8_t *judged = graph_judge(&graph);

        for (uint32_t site = 1; site <= SITES; site++)
            verdicts.items[site - 1] = (struct verdict){site, .lost.blocks = site % 2};
        assert_true(owners_find(&graph, judged, &verdicts));
        free(judged);
        for (uint32_t site = 1; site <= SITES; site++) {
            uint64_t others = 0;

            for (size_t i = 0; i < NODES; i++)
                graph.marks[i] = graph.nodes.items[i].site == site ? GRAPH_IS_IGNORED : 0;
            judged = graph_judge(&graph);
            for (size_t i = 0; i < NODES; i++)
                others += judged[i] == GRAPH_IGNORED && graph.marks[i] == 0;
            assert_int_equal(blocks_hidden_by(&verdicts, site), others);
            free(judged);
        }
        verdicts_free(&verdicts);
        graph_free(&graph);
    }
}

/* Each node of the chain has a site of its own, so they have 2 million owners in all. */
static void too_many_owners_are_given_up(void **state)
{
    enum { LENGTH = 2000 };
    struct graph graph = {.nodes = {calloc(LENGTH, sizeof *graph.nodes.items), .count = LENGTH},
                          .first_word = calloc(LENGTH + 1, sizeof *graph.first_word),
                          .marks = calloc(LENGTH, 1)};
    struct verdicts verdicts = {.items = calloc(LENGTH, sizeof *verdicts.items), LENGTH};

    (void)state;
    for (uint32_t i = 0; i < LENGTH; i++) {
        graph.nodes.items[i] = (struct blocks_item){(i + UINT64_C(1)) * SPACING, 8, i + 1};
        verdicts.items[i] = (struct verdict){LENGTH - i, .lost.blocks = i == LENGTH - 1};
        graph_add_word(&graph, (i + UINT64_C(2)) * SPACING);
        graph.first_word[i + 1] = i + 1;
    }

    uint8_t *judged = graph_judge(&graph);

    assert_false(owners_find(&graph, judged, &verdicts));
    assert_int_equal(blocks_hidden_by(&verdicts, 1), LENGTH - 1);
    free(judged);
    verdicts_free(&verdicts);
    graph_free(&graph);
}

static void a_node_with_no_site_only_passes_pointers_on(void **state)
{
    struct blocks_item nodes[] = {{100, 8, 0}, {200, 8, 1}, {300, 8, 0}, {400, 8, 1}};
    uint64_t words[] = {100, 99, 200, 400};
    size_t first_word[] = {2, 3, 3, 4, 4};
    struct graph graph = {{nodes, .count = 4}, words, 4, 4, first_word, .marks = (uint8_t[4]){0}};
    uint8_t *verdicts = graph_judge(&graph);
    uint8_t wanted[] = {GRAPH_REACHABLE, GRAPH_REACHABLE, GRAPH_UNREACHED, GRAPH_LOST};

    (void)state;
    assert_memory_equal(verdicts, wanted, sizeof wanted);
    free(graph.targets);
    free(verdicts);
}

static void an_empty_heap_has_no_verdicts(void **state)
{
    uint8_t *verdicts = graph_judge(&(struct graph){.words = &(uint64_t){8}, 1, 1, &(size_t){1}});

    (void)state;
    assert_non_null(verdicts);
    free(verdicts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_match_the_closure),
        cmocka_unit_test(a_site_owns_what_ignoring_its_blocks_would_hide),
        cmocka_unit_test(too_many_owners_are_given_up),
        cmocka_unit_test(a_node_with_no_site_only_passes_pointers_on),
        cmocka_unit_test(an_empty_heap_has_no_verdicts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
