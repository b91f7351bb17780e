#include "output/html/html_sites.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/memory.h"
#include "output/html/html_text.h"
#include "output/json/json_parts.h"
#include "profile/amount.h"

/* The calls of one frame have consecutive numbers, outermost first. */
struct frame_entry {
    UT_hash_handle hh;
    const struct cached_frame *frame;
    uint32_t first_call;
};

struct writer {
    FILE *out;
    bool is_diff;
    struct html_texts texts;
    struct frame_entry *frames;
    uint32_t call_count;
    struct arena arena;
};

struct row {
    const struct view_site *site;
    uint32_t *calls; /* outermost first */
    size_t call_count;
};

static uint32_t number_frame(struct writer *writer, const struct cached_frame *frame)
{
    struct frame_entry *entry;

    HASH_FIND_PTR(writer->frames, &frame, entry);
    if (entry == NULL) {
        entry = arena_allocate(&writer->arena, sizeof *entry);
        entry->frame = frame;
        entry->first_call = writer->call_count;
        writer->call_count += (uint32_t)frame->call_count;
        HASH_ADD_PTR(writer->frames, frame, entry);
    }
    return entry->first_call;
}

static struct row make_row(struct writer *writer, const struct view_site *site)
{
    struct row row = {.site = site};
    size_t count = 0;

    for (size_t i = 0; i < site->frame_count; i++)
        count += site->frames[i]->call_count;
    row.calls = arena_allocate(&writer->arena, count * sizeof *row.calls);
    for (size_t i = site->frame_count; i-- > 0;) {
        uint32_t first = number_frame(writer, site->frames[i]);

        for (uint32_t call = 0; call < site->frames[i]->call_count; call++)
            row.calls[row.call_count++] = first + call;
    }
    return row;
}

static size_t count_shared(const struct row *a, const struct row *b)
{
    size_t count = 0;

    while (count < a->call_count && count < b->call_count && a->calls[count] == b->calls[count])
        count++;
    return count;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    size_t shared = count_shared(a, b);

    if (shared < a->call_count && shared < b->call_count)
        return a->calls[shared] < b->calls[shared] ? -1 : 1;
    if (a->call_count != b->call_count)
        return a->call_count < b->call_count ? -1 : 1;
    return (a->site > b->site) - (a->site < b->site);
}

static void write_figures(FILE *out, const struct profile_figures *figures)
{
    fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64,
            figures->live.bytes, figures->live.blocks, figures->allocated.bytes,
            figures->allocated.blocks, figures->at_peak.bytes, figures->committed_bytes);
}

static void write_both_figures(const struct writer *writer, const struct view_site *site)
{
    write_figures(writer->out, &site->figures);
    if (writer->is_diff) {
        fputc(',', writer->out);
        write_figures(writer->out, &site->before);
    }
}

static void write_row(struct writer *writer, const struct row *row, size_t shared)
{
    const struct view_site *site = row->site;
    FILE *out = writer->out;

    write_both_figures(writer, site);
    fprintf(out, ",%zu,%d,%" PRIu32 ",%zu,%zu", html_text_number(&writer->texts, site->category),
            site->end, site->stack_count, shared, row->call_count - shared);
    for (size_t i = shared; i < row->call_count; i++)
        fprintf(out, ",%" PRIu32, row->calls[i]);
}

/* What --top left out goes in as one sum, so that the page's totals are the report's. */
static void write_omitted(const struct writer *writer, struct view_list list)
{
    struct view_site sum = {0};

    for (size_t i = list.listed_count; i < list.count; i++) {
        amount_add_figures(&sum.figures, &list.sites[i].figures);
        amount_add_figures(&sum.before, &list.sites[i].before);
    }
    fprintf(writer->out, "\"omitted\":%zu,\"omittedFigures\":[", list.count - list.listed_count);
    write_both_figures(writer, &sum);
    fputc(']', writer->out);
}

/* In order of stack, a site shares most of its calls with the one before, and leaves those out. */
static void write_list(struct writer *writer, const char *key, struct view_list list)
{
    struct row *rows = memory_allocate(list.listed_count, sizeof *rows);

    for (size_t i = 0; i < list.listed_count; i++)
        rows[i] = make_row(writer, &list.sites[i]);
    qsort(rows, list.listed_count, sizeof *rows, compare_rows);
    fprintf(writer->out, "\"%s\":{\"count\":%zu,", key, list.listed_count);
    write_omitted(writer, list);
    fputs(",\"rows\":[", writer->out);
    for (size_t i = 0; i < list.listed_count; i++) {
        fputs(i > 0 ? ",\n" : "\n", writer->out);
        write_row(writer, &rows[i], i > 0 ? count_shared(&rows[i - 1], &rows[i]) : 0);
    }
    fputs("]}", writer->out);
    free(rows);
}

static void write_text_number(struct writer *writer, const char *text)
{
    if (text != NULL)
        fprintf(writer->out, "%zu,", html_text_number(&writer->texts, text));
    else
        fputs("-1,", writer->out);
}

static void write_call(struct writer *writer, const struct cached_frame *frame,
                       const struct profile_frame *call)
{
    fputc('[', writer->out);
    write_text_number(writer, call->function);
    write_text_number(writer, frame->module != NULL ? frame->module->path : NULL);
    write_text_number(writer, call->file);
    fprintf(writer->out, "%" PRIu32 ",%d,", call->line, call->inlined);
    if (frame->module != NULL && !frame->is_whole_function)
        fprintf(writer->out, "\"%" PRIx64 "\"]", frame->offset);
    else
        fputs("null]", writer->out);
}

static void write_calls(struct writer *writer)
{
    size_t count = 0;

    fputs(",\n\"calls\":[", writer->out);
    for (struct frame_entry *entry = writer->frames; entry != NULL; entry = entry->hh.next) {
        for (size_t i = entry->frame->call_count; i-- > 0;) {
            json_parts_item(writer->out, count++);
            write_call(writer, entry->frame, &entry->frame->calls[i]);
        }
    }
    fputc(']', writer->out);
}

void html_sites_write(FILE *out, const struct view *view)
{
    struct writer writer = {.out = out, .is_diff = view->base != NULL};

    fputs(",\n\"lists\":{", out);
    write_list(&writer, "heap",
               (struct view_list){view->sites, view->site_count, view->listed_count});
    fputs(",\n", out);
    write_list(&writer, "mappings", view->mappings);
    fputs(",\n", out);
    write_list(&writer, "arenas", view->arena_blocks);
    fputc('}', out);
    write_calls(&writer);
    fputs(",\n\"ends\":[", out);
    for (size_t end = 0; end < LEDGER_END_COUNT; end++) {
        json_parts_item(out, end);
        html_text_write(out, end != LEDGER_END_COMPLETE ? statistics_ends[end].label : NULL);
    }
    fputs("],\n\"texts\":", out);
    html_text_finish(out, &writer.texts);
    HASH_CLEAR(hh, writer.frames);
    arena_free(&writer.arena);
}
