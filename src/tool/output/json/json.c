#include "output/json/json.h"

#include <inttypes.h>

#include "analysis/statistics.h"
#include "output/json/json_leaks.h"
#include "output/json/json_memory.h"
#include "output/json/json_parts.h"
#include "query/sampling_error.h"

enum { REPORT_VERSION = 1, NS_PER_MS = 1000000 };

static const char *const state_keys[PROFILE_STATE_COUNT] = {
    [PROFILE_RUNNING] = "running",
    [PROFILE_EXITED] = "exited",
    [PROFILE_ENDED] = "ended",
    [PROFILE_REPLACED] = "replaced",
    [PROFILE_LOST_AT_EXEC] = "lost_at_exec",
    [PROFILE_ABORTED] = "aborted",
};

void json_report_format_frame(FILE *out, const struct cached_frame *frame)
{
    for (size_t i = 0; i < frame->call_count; i++) {
        const struct profile_frame *call = &frame->calls[i];
        const char *module = frame->module != NULL ? frame->module->path : NULL;
        json_t *object = json_object();

        json_object_set_new(object, "function", json_parts_string(call->function));
        json_object_set_new(object, "module", json_parts_string(module));
        json_object_set_new(
            object, "offset",
            json_parts_integer_if(module != NULL && !frame->is_whole_function, frame->offset));
        json_object_set_new(object, "file", json_parts_string(call->file));
        json_object_set_new(object, "line", json_parts_integer_if(call->line != 0, call->line));
        json_object_set_new(object, "inlined", json_boolean(call->inlined));
        if (i > 0)
            fputc(',', out);
        json_parts_value(out, object);
    }
}

static json_t *jemalloc_object(const uint64_t *gauges)
{
    static const struct {
        const char *key;
        enum ledger_gauge gauge;
    } sizes[] = {
        {"allocated_bytes", LEDGER_JEMALLOC_ALLOCATED},
        {"active_bytes", LEDGER_JEMALLOC_ACTIVE},
        {"resident_bytes", LEDGER_JEMALLOC_RESIDENT},
    };
    uint64_t taken_ns = gauges[LEDGER_JEMALLOC_TAKEN_NS];

    if (taken_ns == 0)
        return json_null();

    json_t *object = json_object();

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        json_object_set_new(object, sizes[i].key,
                            json_parts_integer_if(true, gauges[sizes[i].gauge]));
    json_object_set_new(object, "taken_ms", json_parts_integer_if(true, taken_ns / NS_PER_MS));
    return object;
}

/* Milliseconds, since many readers of JSON round an integer the size of a time in ns. */
static json_t *time_or_null(uint64_t ns)
{
    return json_parts_integer_if(ns != 0, ns / NS_PER_MS);
}

static json_t *process_object(const struct profile_process *process)
{
    bool exited = process->state == PROFILE_EXITED;
    bool executed = process->state == PROFILE_REPLACED || process->state == PROFILE_LOST_AT_EXEC;
    json_t *object = json_object();

    json_object_set_new(object, "pid", json_integer(process->pid));
    json_object_set_new(object, "parent_pid", json_integer(process->parent_pid));
    json_object_set_new(object, "image", json_integer(process->exec_number));
    json_object_set_new(object, "command", json_parts_string(process->command));
    json_object_set_new(object, "executable", json_parts_string(process->executable));
    json_object_set_new(object, "allocator", json_parts_string(process->allocator));
    json_object_set_new(object, "level",
                        json_string(process->flags & LEDGER_SUMMARY ? "summary" : "detail"));
    json_object_set_new(object, "depth", json_integer(process->depth));
    json_object_set_new(object, "sample_bytes",
                        json_parts_integer_if(process->sample_bytes != 0, process->sample_bytes));
    json_object_set_new(object, "state", json_string(state_keys[process->state]));
    json_object_set_new(object, "exit_status",
                        exited ? json_integer(process->exit_status) : json_null());
    json_object_set_new(object, "signal",
                        json_parts_integer_if(process->signal != 0, process->signal));
    json_object_set_new(object, "exec_program",
                        json_parts_string(executed ? process->exec_program : NULL));
    json_object_set_new(object, "limit", json_parts_string(process->limit));
    json_object_set_new(object, "rss_bytes",
                        json_parts_integer_if(process->rss_bytes != 0, process->rss_bytes));
    json_object_set_new(object, "started_ms", time_or_null(process->started_ns));
    json_object_set_new(object, "ended_ms", time_or_null(process->ended_ns));
    json_object_set_new(object, "taken_ms", time_or_null(process->taken_ns));
    json_object_set_new(object, "jemalloc", jemalloc_object(process->gauges));
    return object;
}

static void write_processes(FILE *out, const char *key, const struct profile *profile)
{
    fprintf(out, ",\n \"%s\":[", key);
    for (size_t i = 0; i < profile->process_count; i++) {
        json_parts_item(out, i);
        json_parts_value(out, process_object(&profile->processes[i]));
    }
    fputc(']', out);
}

static void write_heading(FILE *out, const struct view *view)
{
    fprintf(out, "{\"version\":%d", REPORT_VERSION);
    write_processes(out, "processes", view->profile);
    if (view->base != NULL)
        write_processes(out, "baseline_processes", view->base);
    json_parts_notes(out, view);
}

static void write_figures(FILE *out, const struct view *view, const struct profile_figures *before,
                          const struct profile_figures *figures)
{
    fprintf(out, "\"live_bytes\":%" PRIu64, figures->live.bytes);
    json_parts_count(out, "live_blocks", true, figures->live.blocks);
    json_parts_count(out, "allocated_bytes", true, figures->allocated.bytes);
    json_parts_count(out, "allocated_blocks", true, figures->allocated.blocks);
    if (view->order == VIEW_BY_LOST)
        json_leaks_write_figures(out, figures);
    if (view->base == NULL)
        return;
    json_parts_change(out, "live_bytes", before->live.bytes, figures->live.bytes);
    json_parts_change(out, "live_blocks", before->live.blocks, figures->live.blocks);
    json_parts_change(out, "allocated_bytes", before->allocated.bytes, figures->allocated.bytes);
    json_parts_change(out, "allocated_blocks", before->allocated.blocks, figures->allocated.blocks);
}

static void write_margin(FILE *out, const struct view *view, const struct profile_figures *before,
                         const struct profile_figures *figures)
{
    if (!sampling_error_applies(view))
        return;

    struct sampling_error margin = sampling_error_of(view, before, figures);

    json_parts_count(out, "live_error_bytes", true, margin.live);
    json_parts_count(out, "allocated_error_bytes", true, margin.allocated);
    if (view->base != NULL)
        json_parts_count(out, "live_change_error_bytes", true, margin.change);
}

static void write_share(FILE *out, const struct view *view, const struct profile_figures *before,
                        const struct profile_figures *figures)
{
    bool known = view->profile->peak.sites_at_peak_known;

    write_figures(out, view, before, figures);
    write_margin(out, view, before, figures);
    json_parts_count(out, "at_peak_bytes", known, figures->at_peak.bytes);
    json_parts_count(out, "at_peak_blocks", known, figures->at_peak.blocks);
}

static void write_total(FILE *out, const struct view *view)
{
    const struct profile_peak *peak = &view->profile->peak;

    fprintf(out, ",\n \"estimated\":%s", sampling_error_applies(view) ? "true" : "false");
    fprintf(out, ",\n \"at_peak\":%s,\n \"total\":{", view->at_peak ? "true" : "false");
    write_figures(out, view, &view->before, &view->total);
    write_margin(out, view, &view->before, &view->total);
    json_parts_count(out, "peak_bytes", peak->known, peak->bytes);
    json_parts_count(out, "peak_blocks", peak->sites_at_peak_known, peak->blocks);
    json_parts_count(out, "peak_error_bytes", peak->known, peak->error_bytes);
    fputc('}', out);
    json_memory_write_usage(out, view, &view->usage_before, &view->usage);
}

static void write_categories(FILE *out, const struct view *view, size_t top)
{
    size_t count = top != 0 && top < view->category_count ? top : view->category_count;

    json_parts_count(out, "omitted_categories", true, view->category_count - count);
    fputs(",\n \"categories\":[", out);
    for (size_t i = 0; i < count; i++) {
        json_parts_item(out, i);
        fputs("{\"name\":", out);
        json_parts_value(out, json_parts_string(view->categories[i].name));
        fputc(',', out);
        write_share(out, view, &view->categories[i].before, &view->categories[i].figures);
        json_memory_write_usage(out, view, &view->categories[i].usage_before,
                                &view->categories[i].usage);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_site_figures(FILE *out, const struct view *view, const struct view_site *site)
{
    if (site->kind == LEDGER_KIND_ARENA_BLOCK) {
        write_figures(out, view, &site->before, &site->figures);
        return;
    }
    fprintf(out, "\"arena\":%s,",
            site->part == USAGE_ARENA_MALLOC || site->part == USAGE_ARENA_MMAP ? "true" : "false");
    if (site->kind == LEDGER_KIND_HEAP) {
        write_share(out, view, &site->before, &site->figures);
    } else {
        fprintf(out, "\"kind\":\"%s\",", site->kind == LEDGER_KIND_STACK ? "stack" : "mmap");
        json_memory_write_part(out, view, site->part, &site->before, &site->figures);
    }
}

static void write_site(FILE *out, const struct view *view, const struct view_site *site)
{
    fprintf(out, "{\"id\":\"%016" PRIx64 "\",\"category\":", site->id);
    json_parts_value(out, json_parts_string(site->category));
    if (site->end == LEDGER_END_COMPLETE)
        fputs(",\"truncated\":false,\"truncated_by\":null,", out);
    else
        fprintf(out, ",\"truncated\":true,\"truncated_by\":\"%s\",",
                statistics_ends[site->end].key);
    write_site_figures(out, view, site);
    if (site->stack_count > 1)
        json_parts_count(out, "merged_stacks", true, site->stack_count);
    fputs(",\"frames\":[", out);
    for (size_t i = 0; i < site->frame_count; i++) {
        if (i > 0)
            fputc_unlocked(',', out);
        fwrite_unlocked(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    }
    fputs("]}", out);
}

static void write_sites(FILE *out, const struct view *view, const char *key, struct view_list list)
{
    fprintf(out, ",\"omitted_%s\":%zu,\n \"%s\":[", key, list.count - list.listed_count, key);
    for (size_t i = 0; i < list.listed_count; i++) {
        json_parts_item(out, i);
        write_site(out, view, &list.sites[i]);
    }
    fputc(']', out);
}

static void write_details(FILE *out, const struct view *view)
{
    write_sites(out, view, "sites",
                (struct view_list){view->sites, view->site_count, view->listed_count});
    if (view->at_peak || view->order == VIEW_BY_LOST)
        return;
    write_sites(out, view, "mmap_sites", view->mappings);
    write_sites(out, view, "arena_sites", view->arena_blocks);
    if (view->base == NULL)
        json_memory_write_regions(out, view);
}

static void write_section(FILE *out, const struct statistics_section *section)
{
    fprintf(out, ",\n \"%s\":{", section->name.key);
    for (const struct statistics_row *row = section->rows; row->name.key != NULL; row++)
        fprintf(out, "%s\"%s\":%" PRIu64, row > section->rows ? "," : "", row->name.key,
                row->value);
    fputc('}', out);
}

static void write_stacks(FILE *out, struct statistics_stacks stacks)
{
    fprintf(out, "\"stacks\":%" PRIu64 ",\"allocated_blocks\":%" PRIu64 "}", stacks.sites,
            stacks.allocated_blocks);
}

static void write_statistics(FILE *out, const struct view *view)
{
    struct statistics statistics;
    size_t written = 0;

    statistics_collect(&statistics, view);
    for (size_t i = 0; i < STATISTICS_SECTIONS; i++)
        write_section(out, &statistics.sections[i]);
    fputs(",\n \"truncated\":{", out);
    for (size_t end = LEDGER_END_COMPLETE + 1; end < LEDGER_END_COUNT; end++) {
        json_parts_item(out, end - (LEDGER_END_COMPLETE + 1));
        fprintf(out, "\"%s\":{", statistics_ends[end].key);
        write_stacks(out, statistics.by_end[end]);
    }
    fputs("},\n \"depths\":[", out);
    for (size_t depth = 0; depth <= LEDGER_MAX_DEPTH; depth++) {
        if (statistics.by_depth[depth].sites > 0) {
            json_parts_item(out, written++);
            fprintf(out, "{\"depth\":%zu,", depth);
            write_stacks(out, statistics.by_depth[depth]);
        }
    }
    fputc(']', out);
}

void json_report_write(FILE *out, const struct view *view, const struct report_options *options)
{
    write_heading(out, view);
    if (view->order == VIEW_BY_LOST)
        json_leaks_write_scan(out, view);
    if (view->focus.suppressions.count > 0)
        json_leaks_write_suppressions(out, view);
    write_total(out, view);
    if (options->kind == REPORT_STATISTICS) {
        write_statistics(out, view);
    } else if (options->kind == REPORT_SUMMARY) {
        write_categories(out, view, options->top);
    } else {
        write_categories(out, view, 0);
        write_details(out, view);
    }
    fputs("}\n", out);
}
