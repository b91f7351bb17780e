#include "inspect/leaks/judge.h"

#include "base/array.h"
#include "inspect/leaks/owners.h"
#include "profile/amount.h"

#include <string.h>

static void sum_by_site(const struct graph *graph, const uint8_t *judged, struct verdicts *verdicts)
{
    uint32_t *places = memory_allocate(LEDGER_MAX_SITES, sizeof *places); /* an index plus one */
    size_t capacity = 0;

    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct blocks_item *block = &graph->nodes.items[i];
        struct profile_amount amount = {block->size, 1};

        if (block->site != 0 && judged[i] == GRAPH_IGNORED)
            amount_add(&verdicts->scan.ignored, amount);
        if (block->site == 0 || !graph_is_lost(judged[i]))
            continue;
        if (places[block->site] == 0) {
            ARRAY_APPEND(verdicts->items, verdicts->count, capacity,
                         (struct verdict){.site = block->site});
            places[block->site] = (uint32_t)verdicts->count;
        }

        struct verdict *verdict = &verdicts->items[places[block->site] - 1];

        amount_add(judged[i] == GRAPH_LOST ? &verdict->lost : &verdict->indirect, amount);
    }
    free(places);
}

static bool lies_in(const struct profile *profile, uint32_t location, const char *library)
{
    uint32_t module = profile->locations[location].module;

    return module != PROFILE_NONE &&
           strncmp(basename(profile->modules[module].path), library, strlen(library)) == 0;
}

/* tcmalloc's constructor drops a block on purpose, and tells only its own leak checker so. */
static bool is_allocators_own(const struct profile *profile, const struct profile_site *site)
{
    uint32_t depth = 0;

    while (depth < site->location_count && lies_in(profile, site->locations[depth], "libtcmalloc"))
        depth++;
    return depth > 0 &&
           (depth == site->location_count || lies_in(profile, site->locations[depth], "ld-linux"));
}

/* Marks the lost blocks that are no leaks because of their stacks. False if there are none. */
static bool excuse(struct scan_state *state, const struct profile *profile, const uint8_t *judged)
{
    struct graph *graph = &state->graph;
    bool *is_matched = memory_allocate(profile->site_count, sizeof *is_matched);
    bool has_any = false;

    for (size_t i = 0; state->suppressions != NULL && i < graph->nodes.count; i++) {
        uint32_t site = profile_find_ledger_site(profile, graph->nodes.items[i].site);

        if (graph_is_lost(judged[i]) && site != PROFILE_NONE)
            is_matched[site] = true;
    }
    if (state->suppressions != NULL && state->exiting.match != NULL)
        state->exiting.match(profile, state->suppressions, is_matched);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        uint32_t site = graph_is_lost(judged[i])
                            ? profile_find_ledger_site(profile, graph->nodes.items[i].site)
                            : PROFILE_NONE;

        if (site == PROFILE_NONE)
            continue;
        if (is_allocators_own(profile, &profile->sites[site]))
            graph->marks[i] |= GRAPH_IS_ROOT;
        else if (is_matched[site] || state->tracker.flags & LEDGER_LEAK_CHECK_TURNED_OFF)
            graph->marks[i] |= GRAPH_IS_IGNORED;
        else
            continue;
        has_any = true;
    }
    free(is_matched);
    return has_any;
}

void judge_all(struct scan_state *state, const struct profile *profile, struct verdicts *verdicts)
{
    struct graph *graph = &state->graph;
    const struct spans *ignored = &graph->nodes.ignored;

    for (size_t i = 0; i < ignored->count; i++)
        graph->marks[graph_rank(graph->nodes.items, graph->nodes.count, ignored->items[i].start) -
                     1] |= GRAPH_IS_IGNORED;

    uint8_t *judged = graph_judge(graph);

    if (excuse(state, profile, judged)) {
        free(judged);
        judged = graph_judge(graph);
    }
    spans_tidy(&state->window.unreadable);
    verdicts->scan = (struct profile_scan){
        .done = true,
        .unreadable_bytes = spans_bytes(&state->window.unreadable),
        .unknown_layout = state->heaps.unknown_layout,
    };
    sum_by_site(graph, judged, verdicts);
    verdicts->scan.knows_owners = owners_find(graph, judged, verdicts);
    free(judged);
}
