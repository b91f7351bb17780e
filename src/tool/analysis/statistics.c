#include "analysis/statistics.h"

#include <assert.h>

static_assert(LEDGER_EVENT_COUNT == 20, "each needs a name below");

static const struct statistics_name event_names[LEDGER_EVENT_COUNT] = {
    [LEDGER_UNTRACKED_BLOCKS] = {"dropped_blocks", "blocks dropped"},
    [LEDGER_UNTRACKED_BYTES] = {"dropped_bytes", "size of the dropped blocks"},
    [LEDGER_SPILLED_UPDATES] = {"spilled_updates", "updates without a counter"},
    [LEDGER_NESTED_ALLOCATIONS] = {"nested_allocations", "nested allocations"},
    [LEDGER_UNKNOWN_FREES] = {"unknown_frees", "frees of unknown blocks"},
    [LEDGER_UNSEEN_FREES] = {"unseen_frees", "frees that were not seen"},
    [LEDGER_DROPPED_NAMES] = {"dropped_names", "exported names dropped"},
    [LEDGER_WALKS] = {"walks", "stacks unwound in full"},
    [LEDGER_RULES_COMPILED] = {"rules_compiled", "unwind rules compiled"},
    [LEDGER_MODULES_UNLOADED] = {"modules_unloaded", "modules unloaded"},
    [LEDGER_UNTRACKED_CHILDREN] = {"untracked_children", "children not tracked"},
    [LEDGER_DROPPED_REGIONS] = {"dropped_mappings", "mappings dropped"},
    [LEDGER_DROPPED_TAGS] = {"dropped_tags", "tags dropped"},
    [LEDGER_DROPPED_ARENA_BLOCKS] = {"dropped_arena_blocks", "arena blocks dropped"},
    [LEDGER_REFUSED_AT_LIMIT] = {"refused_at_limit", "allocations refused at a limit"},
    [LEDGER_CAPTURES_COMPLETE] = {"captures_complete", "captures to the entry point"},
    [LEDGER_CAPTURES_FULL] = {"captures_full", "captures that filled the buffer"},
    [LEDGER_CAPTURES_NO_UNWIND_DATA] = {"captures_no_unwind_data", "captures: no unwind data"},
    [LEDGER_CAPTURES_UNREADABLE_STACK] = {"captures_unreadable_stack",
                                          "captures: unreadable stack"},
    [LEDGER_CAPTURES_THREAD_EXITING] = {"captures_thread_exiting", "captures: thread exiting"},
};

/* What the trackers of all the processes take together. */
struct sums {
    uint64_t gauges[LEDGER_GAUGE_COUNT], counter_sets, ledger_bytes;
};

static struct statistics_section tables(const struct profile *profile, const struct sums *sums)
{
    return (struct statistics_section){
        {"tables", "Tables"},
        {
            {{"stacks", "distinct stacks"}, profile->site_count + profile->other_site_count, false},
            {{"frames", "distinct frames"}, profile->location_count, false},
            {{"modules", "modules"}, profile->module_count, false},
            {{"stack_table_slots", "stack table slots"},
             sums->gauges[LEDGER_STACK_TABLE_SLOTS],
             false},
            {{"rule_table_slots", "rule table slots"},
             sums->gauges[LEDGER_RULE_TABLE_SLOTS],
             false},
            {{"counter_sets", "counter sets"}, sums->counter_sets, false},
        },
    };
}

static struct statistics_section memory(const struct sums *sums)
{
    return (struct statistics_section){
        {"memory", "The tracker's memory"},
        {
            {{"ledger_bytes", "ledger, in use"}, sums->ledger_bytes, true},
            {{"table_bytes", "tables, address space"}, sums->gauges[LEDGER_TABLE_BYTES], true},
            {{"shadow_bytes", "shadow map, address space"},
             sums->gauges[LEDGER_SHADOW_BYTES],
             true},
        },
    };
}

static struct statistics_section events(const struct profile *profile)
{
    struct statistics_section section = {.name = {"events", "Events"}};

    for (enum ledger_event event = 0; event < LEDGER_EVENT_COUNT; event++) {
        section.rows[event] = (struct statistics_row){
            event_names[event], profile_event(profile, event), event == LEDGER_UNTRACKED_BYTES};
    }
    return section;
}

static struct statistics_section cache(struct statistics_cache counts)
{
    return (struct statistics_section){
        {"frame_cache", "Frame-text cache, when every site is printed"},
        {
            {{"requests", "frames printed"}, counts.requests, false},
            {{"hits", "hits"}, counts.requests - counts.lookups, false},
            {{"lookups", "look-ups"}, counts.lookups, false},
            {{"arena_bytes", "arena"}, counts.bytes, true},
        },
    };
}

void statistics_add(struct analysis *analysis, struct statistics_cache frame_cache)
{
    const struct profile *profile = analysis->table->profile;
    struct statistics *statistics = arena_allocate(&analysis->arena, sizeof *statistics);
    struct sums sums = {0};

    for (size_t i = 0; i < profile->process_count; i++) {
        for (size_t gauge = 0; gauge < LEDGER_GAUGE_COUNT; gauge++)
            sums.gauges[gauge] += profile->processes[i].gauges[gauge];
        sums.counter_sets += profile->processes[i].counter_sets;
        sums.ledger_bytes += profile->processes[i].ledger_bytes;
    }
    *statistics = (struct statistics){
        .sections = {tables(profile, &sums), memory(&sums), events(profile), cache(frame_cache)},
    };
    for (size_t i = 0; i < profile->site_count + profile->other_site_count; i++) {
        const struct profile_site *site = profile_any_site(profile, i);
        uint64_t blocks = profile_figures_of(profile, i).allocated.blocks;
        unsigned end = languages_end_of(profile, site);

        statistics->by_depth[site->location_count].sites++;
        statistics->by_depth[site->location_count].allocated_blocks += blocks;
        statistics->by_end[end].sites++;
        statistics->by_end[end].allocated_blocks += blocks;
    }
    analysis->statistics = statistics;
}
