#include "analysis/rss_view.h"

#include <inttypes.h>
#include <sys/param.h>

#include "analysis/statistics.h"
#include "base/printable.h"
#include "base/scale.h"
#include "output/text/colour.h"
#include "output/text/text_heading.h"

enum { LABEL_WIDTH = 16, BYTES_WIDTH = 12, SITE_INDENT = 29 };

static struct scale_text size_of(const struct rss_view *view, uint64_t bytes)
{
    return scale_format(bytes, view->options->scale);
}

static void write_part(FILE *out, const struct rss_view *view, enum residency_part part,
                       const char *label, const char *meaning)
{
    uint64_t bytes = view->residency->parts[part];

    fprintf(out, "- %-*s%*s %5.1f%%  %s\n", LABEL_WIDTH, label, BYTES_WIDTH,
            size_of(view, bytes).text,
            100.0 * (double)bytes / (double)MAX(view->residency->total, 1), meaning);
}

/* A line under a part, unless it would say 0. */
static void write_share(FILE *out, const struct rss_view *view, uint64_t bytes, const char *meaning)
{
    if (bytes > 0) {
        fprintf(out, "  %*s%*s           %s\n", LABEL_WIDTH, "", BYTES_WIDTH,
                size_of(view, bytes).text, meaning);
    }
}

static void write_parts(FILE *out, const struct rss_view *view)
{
    const struct residency *residency = view->residency;
    const struct residency_heap *heap = &residency->heap;
    uint64_t bss = 0;

    for (size_t i = 0; i < residency->file_count; i++)
        bss += residency->files[i].bss_bytes;
    fprintf(out, "  %-*s%*s\n", LABEL_WIDTH, "RSS", BYTES_WIDTH,
            size_of(view, residency->total).text);
    write_part(out, view, RESIDENCY_HEAP_LIVE, "Live heap", "blocks that have not been freed");
    write_share(out, view, heap->inherited, "inherited from the parent");
    write_part(out, view, RESIDENCY_HEAP_FREE, "Free heap", "all else that the allocator holds");
    write_share(out, view, heap->empty, "pages with no live block: freed, cached, or metadata");
    write_share(out, view, heap->sparse, "on pages that are half empty or more");
    write_share(out, view, heap->slack, "headers, rounding and gaps on fuller pages");
    write_part(out, view, RESIDENCY_MAPPED, "Mappings", "the program's own calls of mmap");
    write_share(out, view, residency->inherited_mapped, "inherited from the parent");
    write_part(out, view, RESIDENCY_STACKS, "Stacks", "of the main thread and the others");
    write_share(out, view, residency->parts[RESIDENCY_STACKS] - residency->main_stack,
                "of the others");
    write_part(out, view, RESIDENCY_FILES, "Files",
               "code and data of the program and its libraries");
    write_share(out, view, bss, "their .bss");
    write_part(out, view, RESIDENCY_TRACKER, "Tracker", "libnmt.so, its tables and its ledger");
    write_part(out, view, RESIDENCY_UNEXPLAINED, "Unexplained", "not shown to be any of these");
    write_share(out, view, residency->unplaced, "pages of zeros, shared through fork");
}

static void write_outside(FILE *out, const struct rss_view *view)
{
    const struct residency *residency = view->residency;
    uint64_t absent = residency->heap.live.bytes - residency->parts[RESIDENCY_HEAP_LIVE];

    if (absent > 0 || residency->swapped > 0 || residency->hugetlb > 0)
        fputs("\n  Not in RSS:\n", out);
    write_share(out, view, absent, "live heap that was never touched, or is swapped out");
    write_share(out, view, residency->swapped, "swapped out");
    write_share(out, view, residency->hugetlb, "huge pages of hugetlbfs");
}

static void write_stack(FILE *out, const struct view_site *site)
{
    fputc('\n', out);
    for (size_t i = 0; i < site->frame_count; i++)
        fwrite(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    if (site->frame_count < site->location_count)
        fprintf(out, "[%zu more]\n", site->location_count - site->frame_count);
    else if (site->end != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[site->end].label);
    fprintf(out, "%*s", SITE_INDENT, "");
}

static void write_omitted(FILE *out, const struct rss_view *view, size_t count, uint64_t bytes)
{
    if (count > 0)
        fprintf(out, "(%zu more omitted, with %s)\n", count, size_of(view, bytes).text);
}

static void write_pins(FILE *out, const struct rss_view *view)
{
    const struct view *list = view->pins;
    struct residency_pin unsited = view->residency->heap.unsited;
    uint64_t omitted = 0;

    if (list->site_count == 0 && unsited.bytes == 0)
        return;
    fputs("\nFree heap that survivors keep resident:\n", out);
    for (size_t i = 0; i < list->site_count; i++) {
        struct residency_pin pin = rss_view_pin(&list->sites[i]);

        if (i >= list->listed_count) {
            omitted += pin.bytes;
            continue;
        }
        write_stack(out, &list->sites[i]);
        fprintf(out, "(pinned=%s", size_of(view, pin.bytes).text);
        if (pin.empty_bytes > pin.bytes / 100)
            fprintf(out, ", %s of it in empty pages,", size_of(view, pin.empty_bytes).text);
        printable_line(out, " by malloc=%s type=%s #%" PRIu64 ")",
                       size_of(view, pin.survivors.bytes).text, list->sites[i].category,
                       pin.survivors.blocks);
    }
    write_omitted(out, view, list->site_count - list->listed_count, omitted);
    if (unsited.bytes > 0) {
        fprintf(out, "(%s is pinned by blocks that are inherited, or newer than this report)\n",
                size_of(view, unsited.bytes).text);
    }
}

static void write_mappings(FILE *out, const struct rss_view *view)
{
    const struct view *list = view->mappings;
    uint64_t omitted = 0;

    if (list->site_count > 0)
        fputs("\nMappings by site:\n", out);
    for (size_t i = 0; i < list->site_count; i++) {
        struct rss_view_mapping mapping = rss_view_mapping(&list->sites[i]);

        if (i >= list->listed_count) {
            omitted += mapping.resident.bytes;
            continue;
        }
        write_stack(out, &list->sites[i]);
        fprintf(out, "(mmap: resident=%s", size_of(view, mapping.resident.bytes).text);
        if (mapping.resident.file_bytes > 0)
            fprintf(out, ", %s of it in files", size_of(view, mapping.resident.file_bytes).text);
        printable_line(out, ", reserved=%s, committed=%s type=%s #%" PRIu64 ")",
                       size_of(view, mapping.reserved_bytes).text,
                       size_of(view, mapping.committed_bytes).text, list->sites[i].category,
                       mapping.count);
    }
    write_omitted(out, view, list->site_count - list->listed_count, omitted);
}

static void write_files(FILE *out, const struct rss_view *view)
{
    const struct residency *residency = view->residency;
    size_t listed = MIN(view->top, residency->file_count);
    uint64_t omitted = residency->parts[RESIDENCY_FILES];

    if (listed > 0)
        fputs("\nFiles:\n\n", out);
    for (const struct residency_file *file = residency->files; file < residency->files + listed;
         file++) {
        fprintf(out, "%*s  ", BYTES_WIDTH, size_of(view, file->bytes).text);
        printable_write(out, file->path);
        if (file->bss_bytes > 0)
            fprintf(out, " (%s of it .bss)", size_of(view, file->bss_bytes).text);
        fputc('\n', out);
        omitted -= file->bytes;
    }
    write_omitted(out, view, residency->file_count - listed, omitted);
}

static void write_gaps(FILE *out, const struct rss_view *view)
{
    const struct residency *residency = view->residency;
    size_t listed = MIN(view->top, residency->gap_count);
    uint64_t omitted = residency->parts[RESIDENCY_UNEXPLAINED] - residency->unplaced;

    if (listed > 0)
        fputs("\nUnexplained:\n\n", out);
    for (size_t i = 0; i < listed; i++) {
        const struct residency_gap *gap = &residency->gaps[i];

        printable_line(out, "%*s  within [0x%016" PRIx64 " - 0x%016" PRIx64 "]%s%s", BYTES_WIDTH,
                       size_of(view, gap->bytes).text, gap->start, gap->end,
                       gap->name != NULL ? " " : "", gap->name != NULL ? gap->name : "");
        omitted -= gap->bytes;
    }
    write_omitted(out, view, residency->gap_count - listed, omitted);
}

void rss_text_write(FILE *out, const struct rss_view *view)
{
    fputs("Native Memory Tracking:\n\n", out);
    text_heading_write(out, view->heading, view->options->scale);
    for (size_t i = 0; i < view->notes.count; i++) {
        colour_write(out, COLOUR_NOTE, "Note:");
        printable_line(out, " %s.", view->notes.items[i].text);
    }
    if (view->notes.count > 0)
        fputc('\n', out);
    write_parts(out, view);
    write_outside(out, view);
    write_pins(out, view);
    write_mappings(out, view);
    write_files(out, view);
    write_gaps(out, view);
}
