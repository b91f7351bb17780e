#include "inspect/leaks/owners.h"

#include "base/array.h"
#include "profile/amount.h"

/* About a second, and 10 MB. Each word of the graph adds to the steps. */
enum { MAX_STEPS = 100 << 20, STEPS_PER_WORD = 8, MAX_ITEMS = 1 << 18 };

/* Nodes and items are numbered from 1 here, so that 0 is none. */
struct finder {
    const struct graph *graph;
    const uint8_t *judged;
    struct verdicts *verdicts;
    size_t capacity;
    int64_t steps_left;

    uint32_t *first_of_site;
    struct lost_node {
        uint32_t next_of_site;
        uint32_t owners;     /* the item that stands for those found so far */
        uint32_t reached_by; /* the last site that led here */
    } * nodes;
    uint32_t *pending;
    uint32_t *newest_child; /* by item */
};

/* The item of the site that has these owners. Sites take turns, so it can only be the newest. */
static uint32_t item_for(struct finder *finder, uint32_t site, uint32_t owners)
{
    struct verdicts *verdicts = finder->verdicts;
    uint32_t child = finder->newest_child[owners];

    if (child != 0 && verdicts->owned[child - 1].site == site)
        return child;
    if (verdicts->owned_count == MAX_ITEMS) {
        finder->steps_left = -1;
        return 0;
    }
    ARRAY_APPEND(verdicts->owned, verdicts->owned_count, finder->capacity,
                 (struct profile_owned){site, .owners = owners - 1});
    return finder->newest_child[owners] = (uint32_t)verdicts->owned_count;
}

static void spread(struct finder *finder, uint32_t site)
{
    const struct graph *graph = finder->graph;
    size_t count = 0;

    for (uint32_t node = finder->first_of_site[site]; node != 0;
         node = finder->nodes[node - 1].next_of_site) {
        finder->nodes[node - 1].reached_by = site;
        finder->pending[count++] = node - 1;
    }
    /* Half of the items are kept for the blocks' own sites. */
    while (count > 0 && finder->verdicts->owned_count < MAX_ITEMS / 2) {
        size_t from = finder->pending[--count];

        for (size_t i = graph->first_word[from]; i < graph->first_word[from + 1]; i++) {
            uint32_t to = graph->targets[i];

            finder->steps_left--;
            if (to == GRAPH_NO_NODE || !graph_is_lost(finder->judged[to]) ||
                finder->nodes[to].reached_by == site)
                continue;
            finder->nodes[to].reached_by = site;
            finder->nodes[to].owners = item_for(finder, site, finder->nodes[to].owners);
            finder->pending[count++] = to;
        }
    }
    if (count > 0)
        finder->steps_left = -1;
}

static void count_blocks(struct finder *finder, uint32_t site)
{
    for (uint32_t node = finder->first_of_site[site]; node != 0;
         node = finder->nodes[node - 1].next_of_site) {
        uint32_t owners = finder->nodes[node - 1].owners;
        uint32_t item = owners != 0 ? item_for(finder, site, owners) : 0;

        if (item == 0)
            continue;

        struct profile_owned *owned = &finder->verdicts->owned[item - 1];

        amount_add(finder->judged[node - 1] == GRAPH_LOST ? &owned->lost : &owned->indirect,
                   (struct profile_amount){finder->graph->nodes.items[node - 1].size, 1});
    }
}

/* Those that lost a block directly are the likeliest to be suppressed. */
static void spread_all(struct finder *finder, bool direct)
{
    const struct verdicts *verdicts = finder->verdicts;

    for (size_t i = 0; i < verdicts->count && finder->steps_left >= 0; i++) {
        if ((verdicts->items[i].lost.blocks > 0) == direct)
            spread(finder, (uint32_t)verdicts->items[i].site);
    }
}

bool owners_find(const struct graph *graph, const uint8_t *judged, struct verdicts *verdicts)
{
    size_t count = graph->nodes.count;
    struct finder finder = {
        .graph = graph,
        .judged = judged,
        .verdicts = verdicts,
        .steps_left = MAX_STEPS + STEPS_PER_WORD * (int64_t)graph->word_count,
        .first_of_site = memory_allocate(LEDGER_MAX_SITES, sizeof *finder.first_of_site),
        .nodes = memory_allocate(count, sizeof *finder.nodes),
        .pending = memory_allocate(count, sizeof *finder.pending),
        .newest_child = memory_allocate(MAX_ITEMS + 1, sizeof *finder.newest_child),
    };

    for (uint32_t i = 0; i < count; i++) {
        if (graph_is_lost(judged[i])) {
            finder.nodes[i].next_of_site = finder.first_of_site[graph->nodes.items[i].site];
            finder.first_of_site[graph->nodes.items[i].site] = i + 1;
        }
    }
    spread_all(&finder, true);
    spread_all(&finder, false);
    for (size_t i = 0; i < verdicts->count; i++)
        count_blocks(&finder, (uint32_t)verdicts->items[i].site);
    free(finder.first_of_site);
    free(finder.nodes);
    free(finder.pending);
    free(finder.newest_child);
    return finder.steps_left >= 0;
}
