#include "output/json/json_leaks.h"

#include "analysis/leaks.h"
#include "output/json/json_parts.h"

enum { NS_PER_US = 1000 };

void json_leaks_write_figures(FILE *out, const struct profile_figures *figures)
{
    json_parts_count(out, "lost_bytes", true, figures->lost.bytes);
    json_parts_count(out, "lost_blocks", true, figures->lost.blocks);
    json_parts_count(out, "indirect_bytes", true, figures->indirect.bytes);
    json_parts_count(out, "indirect_blocks", true, figures->indirect.blocks);
    json_parts_count(out, "reachable_bytes", true, figures->reachable.bytes);
    json_parts_count(out, "reachable_blocks", true, figures->reachable.blocks);
}

void json_leaks_write_scan(FILE *out, const struct view *view)
{
    struct leaks_summary summary = leaks_judge(view);

    fprintf(out, ",\n \"scan\":{\"unsure\":%s", summary.is_unsure ? "true" : "false");
    json_parts_count(out, "scanned_processes", true, summary.scanned);
    json_parts_count(out, "unscanned_processes", true, summary.unscanned);
    json_parts_count(out, "pause_us", true, summary.longest_pause_ns / NS_PER_US);
    fputc('}', out);
}

void json_leaks_write_suppressions(FILE *out, const struct view *view)
{
    fputs(",\n \"suppressions\":[", out);
    for (size_t i = 0; i < view->focus.suppressions.count; i++) {
        const struct suppression *rule = &view->focus.suppressions.rules[i];
        const struct view_suppressed *hidden = &view->suppressed[i];

        json_parts_item(out, i);
        fputs("{\"pattern\":", out);
        json_parts_value(out, json_parts_string(rule->pattern));
        fputs(",\"file\":", out);
        json_parts_value(out, json_parts_string(rule->file));
        json_parts_count(out, "line", true, rule->line);
        json_parts_count(out, "stacks", true, hidden->stack_count);
        json_parts_count(out, "live_bytes", true, hidden->heap.live.bytes);
        json_parts_count(out, "live_blocks", true, hidden->heap.live.blocks);
        if (view->order == VIEW_BY_LOST)
            json_leaks_write_figures(out, &hidden->heap);
        fputc('}', out);
    }
    fputc(']', out);
}
