/* Summaries, details, diffs, leaks and statistics as JSON. */
#include "output/json/parts.h"

#include "analysis/leaks.h"
#include "analysis/memory_map.h"
#include "output/names.h"
#include "profile/amount.h"

#include <sys/param.h>

enum { NS_PER_US = 1000 };

static void put_scan(struct json_writer *json, const struct leaks *leaks)
{
    json_begin_object(json, "scan");
    json_put_flag(json, "unsure", leaks->is_unsure);
    json_put_number(json, "scanned_processes", leaks->scanned);
    json_put_number(json, "unscanned_processes", leaks->unscanned);
    json_put_number(json, "pause_us", leaks->longest_pause_ns / NS_PER_US);
    json_end(json);
}

static void put_leak_sites(struct json_writer *json, struct printer *printer, struct table *table,
                           const struct leaks *leaks)
{
    const struct table_list *list = &table->lists[TABLE_HEAP];

    json_begin_list(json, "sites", list->listed_count, list->count);
    for (size_t i = 0; i < list->listed_count; i++) {
        const struct row *row = list->rows[i];
        const struct profile_process *loser = leaks->losers[row - table->rows].largest;
        struct measures measures = table_measures(table, row);
        bool has_loser = loser != NULL && amount_all_lost(&measures.now).blocks > 0;

        json_begin_object(json, NULL);
        json_put_site(json, printer, table, row);
        json_put_if(json, "pid", has_loser, has_loser ? loser->pid : 0);
        json_put_text(json, "command", has_loser ? loser->command : NULL);
        json_end(json);
    }
    json_end(json);
}

static void put_suppressions(struct json_writer *json, const struct analysis *analysis)
{
    const struct table *table = analysis->table;

    json_begin_lines(json, "suppressions");
    for (size_t i = 0; i < table->focus.suppressions.count; i++) {
        const struct suppression *rule = &table->focus.suppressions.rules[i];
        const struct suppressed *hidden = &analysis->suppressed[i];

        json_begin_object(json, NULL);
        json_put_text(json, "pattern", rule->pattern);
        json_put_text(json, "file", rule->file);
        json_put_number(json, "line", rule->line);
        json_put_number(json, "stacks", hidden->stack_count);
        json_put_number(json, "live_bytes", hidden->heap.now.live.bytes);
        json_put_number(json, "live_blocks", hidden->heap.now.live.blocks);
        json_put_columns(json, table, &hidden->heap,
                         table->lists[TABLE_HEAP].columns & COLUMNS_LEAKS);
        json_end(json);
    }
    json_end(json);
}

static void put_usage(struct json_writer *json, const struct table *table,
                      const struct usage *usage)
{
    static const char *const keys[USAGE_PART_COUNT] = {
        [USAGE_MALLOC] = "malloc",         [USAGE_MMAP] = "mmap",
        [USAGE_STACK] = "stack",           [USAGE_ARENA_MALLOC] = "arena_malloc",
        [USAGE_ARENA_MMAP] = "arena_mmap", [USAGE_ARENA_BLOCKS] = "arena_blocks",
    };
    struct measures sum = usage_sum(usage);

    if (table->at_peak) {
        json_put_text(json, "usage", NULL);
        return;
    }
    json_begin_object(json, "usage");
    json_put_columns(json, table, &sum, COLUMNS_RESERVED);
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        json_begin_object(json, keys[part]);
        json_put_columns(json, table, &usage->parts[part],
                         usage_is_mapped(part) ? COLUMNS_MAPPED : COLUMNS_LIVE);
        if (part == USAGE_ARENA_BLOCKS && table_is_estimate(table, &usage->parts[part]))
            json_put_columns(json, table, &usage->parts[part], COLUMNS_POOL_LIVE);
        json_end(json);
    }
    json_end(json);
}

static void put_total(struct json_writer *json, const struct table *table)
{
    const struct profile_peak *peak = &table->profile->peak;

    json_put_flag(json, "estimated", sampling_applies(&table->sampling));
    json_put_flag(json, "at_peak", table->at_peak);
    json_begin_object(json, "total");
    json_put_columns(json, table, &table->total,
                     table->lists[TABLE_HEAP].columns & ~(unsigned)COLUMNS_PEAK);
    json_put_if(json, "peak_bytes", peak->known, peak->bytes);
    json_put_if(json, "peak_blocks", peak->sites_at_peak_known, peak->blocks);
    json_put_if(json, "peak_error_bytes", peak->known, peak->error_bytes);
    json_end(json);
    put_usage(json, table, &table->usage);
}

static void put_categories(struct json_writer *json, const struct table *table, size_t top)
{
    size_t count = top != 0 ? MIN(top, table->category_count) : table->category_count;

    json_begin_list(json, "categories", count, table->category_count);
    for (size_t i = 0; i < count; i++) {
        struct measures heap = usage_heap(&table->categories[i].usage);

        json_begin_object(json, NULL);
        json_put_text(json, "name", table->categories[i].name);
        json_put_columns(json, table, &heap, table->lists[TABLE_HEAP].columns);
        put_usage(json, table, &table->categories[i].usage);
        json_end(json);
    }
    json_end(json);
}

static void put_regions(struct json_writer *json, const struct memory_map *map,
                        const struct profile *profile)
{
    json_begin_lines(json, "regions");
    for (size_t i = 0; i < map->count; i++) {
        const struct profile_region *region = map->regions[i].region;
        const struct row *row = map->regions[i].row;
        const char *uncounted = region->flags & LEDGER_REGION_ALLOCATOR ? "allocator" : "inherited";

        json_begin_object(json, NULL);
        json_put_text(json, "kind",
                      row == NULL ? uncounted : (row->part == USAGE_STACK ? "stack" : "mmap"));
        json_put_number(json, "pid", profile->processes[region->process].pid);
        json_put_number(json, "start", region->start);
        json_put_number(json, "end", region->end);
        json_put_flag(json, "committed", (region->flags & LEDGER_REGION_COMMITTED) != 0);
        json_put_flag(json, "anonymous", (region->flags & LEDGER_REGION_FILE) == 0);
        json_put_text(json, "site", row != NULL ? names_of_key(row->id).text : NULL);
        json_end(json);
    }
    json_end(json);
}

/* Ends the object. */
static void put_stack_counts(struct json_writer *json, struct statistics_stacks stacks)
{
    json_put_number(json, "stacks", stacks.sites);
    json_put_number(json, "allocated_blocks", stacks.allocated_blocks);
    json_end(json);
}

static void put_statistics(struct json_writer *json, const struct statistics *statistics)
{
    for (size_t i = 0; i < STATISTICS_SECTIONS; i++) {
        const struct statistics_section *section = &statistics->sections[i];

        json_begin_object(json, section->name.key);
        for (const struct statistics_row *row = section->rows; row->name.key != NULL; row++)
            json_put_number(json, row->name.key, row->value);
        json_end(json);
    }
    json_begin_object(json, "truncated");
    for (size_t end = LEDGER_END_COMPLETE + 1; end < LANGUAGES_END_COUNT; end++) {
        json_begin_object(json, names_of_ends[end].key);
        put_stack_counts(json, statistics->by_end[end]);
    }
    json_end(json);
    json_begin_lines(json, "depths");
    for (size_t depth = 0; depth <= PROFILE_MAX_STACK; depth++) {
        if (statistics->by_depth[depth].sites > 0) {
            json_begin_object(json, NULL);
            json_put_number(json, "depth", depth);
            put_stack_counts(json, statistics->by_depth[depth]);
        }
    }
    json_end(json);
}

void json_write(struct printer *printer, const struct analysis *analysis)
{
    struct json_writer json = json_begin_report(printer);
    struct table *table = analysis->table;

    json_put_processes(&json, "processes", table->profile);
    if (table->base != NULL)
        json_put_processes(&json, "baseline_processes", table->base);
    json_put_notes(&json, &analysis->notes);
    if (analysis->leaks != NULL)
        put_scan(&json, analysis->leaks);
    if (table->focus.suppressions.count > 0)
        put_suppressions(&json, analysis);
    put_total(&json, table);
    if (analysis->statistics != NULL)
        put_statistics(&json, analysis->statistics);
    else
        put_categories(&json, table, printer->kind == REPORT_SUMMARY ? printer->top : 0);
    if (analysis->leaks != NULL)
        put_leak_sites(&json, printer, table, analysis->leaks);
    else if (printer->kind == REPORT_DETAIL)
        json_put_sites(&json, printer, table, "sites", TABLE_HEAP);
    if (printer->kind == REPORT_DETAIL && !table->at_peak) {
        json_put_sites(&json, printer, table, "mmap_sites", TABLE_MAPPINGS);
        json_put_sites(&json, printer, table, "arena_sites", TABLE_ARENA_BLOCKS);
    }
    if (analysis->memory_map != NULL)
        put_regions(&json, analysis->memory_map, table->profile);
    json_end(&json);
}
