#include "analysis/rss_view.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/printable.h"

enum { RSS_VERSION = 1 };

static const char *const part_keys[RESIDENCY_PART_COUNT] = {
    [RESIDENCY_HEAP_LIVE] = "heap_live",
    [RESIDENCY_HEAP_FREE] = "heap_free",
    [RESIDENCY_MAPPED] = "mapped",
    [RESIDENCY_STACKS] = "stacks",
    [RESIDENCY_FILES] = "files",
    [RESIDENCY_TRACKER] = "tracker",
    [RESIDENCY_UNEXPLAINED] = "unexplained",
};

/* `before` is the punctuation that leads to the member. */
static void write_text(FILE *out, const char *before, const char *key, const char *text)
{
    char *valid = text != NULL ? printable_utf8(text) : NULL;
    json_t *value = text != NULL ? json_string(valid) : json_null();

    if (value == NULL)
        memory_exhausted();
    fprintf(out, "%s\"%s\":", before, key);
    json_dumpf(value, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    free(valid);
}

static void write_count(FILE *out, const char *before, const char *key, uint64_t value)
{
    fprintf(out, "%s\"%s\":%" PRIu64, before, key, value);
}

static const char *item(size_t index)
{
    return index > 0 ? ",\n  {" : "\n  {";
}

static void write_notes(FILE *out, const struct notes *notes, size_t written)
{
    for (size_t i = 0; i < notes->count; i++) {
        write_text(out, item(written + i), "code", notes->items[i].code);
        write_text(out, ",", "text", notes->items[i].text);
        fputc('}', out);
    }
}

static void write_heading(FILE *out, const struct rss_view *view)
{
    const struct profile_process *process = &view->heading->profile->processes[0];
    struct notes notes = notes_collect(view->heading);

    write_count(out, "{", "version", RSS_VERSION);
    write_count(out, ",", "pid", (uint64_t)view->residency->pid);
    write_text(out, ",", "command", process->command);
    write_text(out, ",", "allocator", process->allocator);
    fputs(",\n \"notes\":[", out);
    write_notes(out, &notes, 0);
    write_notes(out, &view->notes, notes.count);
    fputc(']', out);
    notes_free(&notes);
}

static void write_parts(FILE *out, const struct residency *residency)
{
    const struct residency_heap *heap = &residency->heap;

    write_count(out, ",\n ", "rss_bytes", residency->total);
    for (size_t part = 0; part < RESIDENCY_PART_COUNT; part++)
        write_count(out, part == 0 ? ",\n \"parts\":{" : ",", part_keys[part],
                    residency->parts[part]);
    write_count(out, "},\n \"within_parts\":{", "heap_live_inherited", heap->inherited);
    write_count(out, ",", "heap_free_empty", heap->empty);
    write_count(out, ",", "heap_free_sparse", heap->sparse);
    write_count(out, ",", "heap_free_slack", heap->slack);
    write_count(out, ",", "heap_free_pinned_without_site", heap->unsited.bytes);
    write_count(out, ",", "mapped_inherited", residency->inherited_mapped);
    write_count(out, ",", "stacks_main", residency->main_stack);
    write_count(out, ",", "unexplained_without_range", residency->unplaced);
    write_count(out, "},\n ", "live_bytes", heap->live.bytes);
    write_count(out, ",", "live_blocks", heap->live.blocks);
    write_count(out, ",", "swapped_bytes", residency->swapped);
    write_count(out, ",", "hugetlb_bytes", residency->hugetlb);
}

/* Returns how many of the entries are to be listed. */
static size_t begin_list(FILE *out, const struct rss_view *view, const char *key, size_t count)
{
    size_t listed = MIN(view->top, count);

    fprintf(out, ",\n \"omitted_%s\":%zu,\"%s\":[", key, count - listed, key);
    return listed;
}

static void end_site(FILE *out, const struct view_site *site)
{
    write_text(out, ",", "category", site->category);
    fprintf(out, ",\"truncated\":%s,\"frames\":[",
            site->end == LEDGER_END_COMPLETE ? "false" : "true");
    for (size_t i = 0; i < site->frame_count; i++) {
        if (i > 0)
            fputc(',', out);
        fwrite(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    }
    fputs("]}", out);
}

static void write_pins(FILE *out, const struct rss_view *view)
{
    size_t listed = begin_list(out, view, "pinning_sites", view->pins->site_count);

    for (size_t i = 0; i < listed; i++) {
        struct residency_pin pin = rss_view_pin(&view->pins->sites[i]);

        write_count(out, item(i), "pinned_bytes", pin.bytes);
        write_count(out, ",", "pinned_empty_bytes", pin.empty_bytes);
        write_count(out, ",", "survivor_bytes", pin.survivors.bytes);
        write_count(out, ",", "survivor_blocks", pin.survivors.blocks);
        end_site(out, &view->pins->sites[i]);
    }
    fputc(']', out);
}

static void write_mappings(FILE *out, const struct rss_view *view)
{
    size_t listed = begin_list(out, view, "mmap_sites", view->mappings->site_count);

    for (size_t i = 0; i < listed; i++) {
        struct rss_view_mapping mapping = rss_view_mapping(&view->mappings->sites[i]);

        write_count(out, item(i), "resident_bytes", mapping.resident.bytes);
        write_count(out, ",", "resident_file_bytes", mapping.resident.file_bytes);
        write_count(out, ",", "reserved_bytes", mapping.reserved_bytes);
        write_count(out, ",", "committed_bytes", mapping.committed_bytes);
        write_count(out, ",", "mappings", mapping.count);
        end_site(out, &view->mappings->sites[i]);
    }
    fputc(']', out);
}

static void write_files(FILE *out, const struct rss_view *view)
{
    size_t listed = begin_list(out, view, "files", view->residency->file_count);

    for (size_t i = 0; i < listed; i++) {
        const struct residency_file *file = &view->residency->files[i];

        write_text(out, item(i), "path", file->path);
        write_count(out, ",", "resident_bytes", file->bytes);
        write_count(out, ",", "resident_bss_bytes", file->bss_bytes);
        fputc('}', out);
    }
    fputc(']', out);
}

static void write_gaps(FILE *out, const struct rss_view *view)
{
    size_t listed = begin_list(out, view, "unexplained_ranges", view->residency->gap_count);

    for (size_t i = 0; i < listed; i++) {
        const struct residency_gap *gap = &view->residency->gaps[i];

        write_count(out, item(i), "start", gap->start);
        write_count(out, ",", "end", gap->end);
        write_text(out, ",", "name", gap->name);
        write_count(out, ",", "resident_bytes", gap->bytes);
        fputc('}', out);
    }
    fputc(']', out);
}

void rss_json_write(FILE *out, const struct rss_view *view)
{
    write_heading(out, view);
    write_parts(out, view->residency);
    write_pins(out, view);
    write_mappings(out, view);
    write_files(out, view);
    write_gaps(out, view);
    fputs("}\n", out);
}
