#include "output/json/json_memory.h"

#include <inttypes.h>

#include "output/json/json_parts.h"

static const char *const part_keys[USAGE_PART_COUNT] = {
    [USAGE_MALLOC] = "malloc",         [USAGE_MMAP] = "mmap",
    [USAGE_STACK] = "stack",           [USAGE_ARENA_MALLOC] = "arena_malloc",
    [USAGE_ARENA_MMAP] = "arena_mmap", [USAGE_ARENA_BLOCKS] = "arena_blocks",
};

/* A member and, in a diff, its change. */
static void write_figure(FILE *out, const struct view *view, const char *separator, const char *key,
                         uint64_t before, uint64_t now)
{
    fprintf(out, "%s\"%s\":%" PRIu64, separator, key, now);
    if (view->base != NULL)
        json_parts_change(out, key, before, now);
}

static void write_reserved(FILE *out, const struct view *view, const struct profile_figures *before,
                           const struct profile_figures *now)
{
    write_figure(out, view, "", "reserved_bytes", before->live.bytes, now->live.bytes);
    write_figure(out, view, ",", "committed_bytes", before->committed_bytes, now->committed_bytes);
}

void json_memory_write_part(FILE *out, const struct view *view, enum usage_part part,
                            const struct profile_figures *before, const struct profile_figures *now)
{
    bool is_mapped = usage_is_mapped(part);

    if (is_mapped)
        write_reserved(out, view, before, now);
    else
        write_figure(out, view, "", "live_bytes", before->live.bytes, now->live.bytes);
    write_figure(out, view, ",", is_mapped ? "mappings" : "live_blocks", before->live.blocks,
                 now->live.blocks);
}

void json_memory_write_usage(FILE *out, const struct view *view, const struct usage *before,
                             const struct usage *now)
{
    struct profile_figures sum = usage_sum(now), sum_before = usage_sum(before);

    if (view->at_peak) {
        fputs(",\"usage\":null", out);
        return;
    }
    fputs(",\"usage\":{", out);
    write_reserved(out, view, &sum_before, &sum);
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        fprintf(out, ",\"%s\":{", part_keys[part]);
        json_memory_write_part(out, view, part, &before->parts[part], &now->parts[part]);
        fputc('}', out);
    }
    fputc('}', out);
}

static const char *kind_of(const struct view_region *item)
{
    if (item->site == NULL)
        return item->region->flags & LEDGER_REGION_ALLOCATOR ? "allocator" : "inherited";
    return item->site->kind == LEDGER_KIND_STACK ? "stack" : "mmap";
}

void json_memory_write_regions(FILE *out, const struct view *view)
{
    fputs(",\n \"regions\":[", out);
    for (size_t i = 0; i < view->region_count; i++) {
        const struct view_region *item = &view->regions[i];
        const struct profile_region *region = item->region;

        json_parts_item(out, i);
        fprintf(out, "{\"kind\":\"%s\"", kind_of(item));
        json_parts_count(out, "pid", true, view->profile->processes[region->process].pid);
        json_parts_count(out, "start", true, region->start);
        json_parts_count(out, "end", true, region->end);
        fprintf(out, ",\"committed\":%s,\"anonymous\":%s",
                region->flags & LEDGER_REGION_COMMITTED ? "true" : "false",
                region->flags & LEDGER_REGION_FILE ? "false" : "true");
        if (item->site != NULL)
            fprintf(out, ",\"site\":\"%016" PRIx64 "\"}", item->site->id);
        else
            fputs(",\"site\":null}", out);
    }
    fputc(']', out);
}
