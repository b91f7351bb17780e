/* The sites of the page's data. */
#include "output/html/html.h"

#include "base/array.h"
#include "output/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* FIGURES, in model.js. */
static const enum column_id figures[] = {
    COLUMN_LIVE_BYTES,       COLUMN_LIVE_BLOCKS,   COLUMN_ALLOCATED_BYTES,
    COLUMN_ALLOCATED_BLOCKS, COLUMN_AT_PEAK_BYTES, COLUMN_COMMITTED_BYTES,
};

struct call {
    const struct frame *frame;
    size_t index;
};

struct writer {
    struct json_writer *json;
    const struct table *table;
    struct intern texts, calls;
    struct arena arena;
};

struct entry {
    const struct row *row;
    unsigned end;
    size_t rank, call_count;
    uint32_t *calls; /* outermost first */
};

static struct entry make_entry(struct writer *writer, const struct row *row, size_t rank)
{
    struct stack stack;
    size_t count = 0;

    table_stack(writer->table, row, &stack);
    for (size_t i = 0; i < stack.count; i++)
        count += stack.frames[i]->call_count;

    struct entry entry = {row, stack.end, rank,
                          .calls = arena_allocate(&writer->arena, count * sizeof *entry.calls)};

    for (size_t i = stack.count; i-- > 0;) {
        for (size_t call = stack.frames[i]->call_count; call-- > 0;)
            entry.calls[entry.call_count++] = intern_add(
                &writer->calls, &(struct call){stack.frames[i], call}, sizeof(struct call));
    }
    return entry;
}

static size_t count_shared(const struct entry *a, const struct entry *b)
{
    size_t count = 0;

    while (count < a->call_count && count < b->call_count && a->calls[count] == b->calls[count])
        count++;
    return count;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    size_t shared = count_shared(a, b);

    if (shared < a->call_count && shared < b->call_count)
        return array_order(a->calls[shared], b->calls[shared]);
    return ARRAY_ORDER_BY({a->call_count, b->call_count}, {a->rank, b->rank});
}

static void put_figures(const struct writer *writer, const struct measures *measures)
{
    const size_t count = sizeof figures / sizeof *figures;

    for (size_t i = 0; i < count; i++)
        json_put_number(writer->json, NULL, table_value(writer->table, measures, figures[i]));
    for (size_t i = 0; i < count && writer->table->base != NULL; i++)
        json_put_number(writer->json, NULL, table_before(writer->table, measures, figures[i]));
}

static void put_text_number(struct writer *writer, const char *text)
{
    json_put_change(writer->json, NULL, text == NULL,
                    text != NULL ? intern_text(&writer->texts, text) : 0);
}

static void put_entry(struct writer *writer, const struct entry *entry, size_t shared)
{
    const struct row *row = entry->row;
    struct measures measures = table_measures(writer->table, row);

    put_figures(writer, &measures);
    put_text_number(writer, row->category);
    json_put_number(writer->json, NULL, entry->end);
    json_put_number(writer->json, NULL, MAX(row->held_now, row->held_before));
    json_put_number(writer->json, NULL, shared);
    json_put_number(writer->json, NULL, entry->call_count - shared);
    for (size_t i = shared; i < entry->call_count; i++)
        json_put_number(writer->json, NULL, entry->calls[i]);
}

/* In order of stack, a site shares most of its calls with the one before, and leaves those out.
 * What --top left out goes in as one sum, so that the page's totals are the report's. */
static void put_list(struct writer *writer, const char *key, enum table_list_id id)
{
    const struct table_list *list = &writer->table->lists[id];
    struct entry *entries = memory_allocate(list->listed_count, sizeof *entries);
    struct measures omitted = table_omitted(writer->table, list);
    struct json_writer *json = writer->json;

    for (size_t i = 0; i < list->listed_count; i++)
        entries[i] = make_entry(writer, list->rows[i], i);
    qsort(entries, list->listed_count, sizeof *entries, compare_entries);
    json_begin_object(json, key);
    json_put_number(json, "count", list->listed_count);
    json_put_number(json, "omitted", list->count - list->listed_count);
    json_begin_array(json, "omittedFigures");
    put_figures(writer, &omitted);
    json_end(json);
    json_begin_array(json, "rows");
    for (size_t i = 0; i < list->listed_count; i++)
        put_entry(writer, &entries[i], i > 0 ? count_shared(&entries[i - 1], &entries[i]) : 0);
    json_end(json);
    json_end(json);
    free(entries);
}

static void put_call(struct writer *writer, const struct call *call)
{
    const struct frame *frame = call->frame;
    const struct profile_frame *named = &frame->calls[call->index];
    char offset[sizeof "0123456789abcdef"];

    snprintf(offset, sizeof offset, "%" PRIx64, frame->offset);
    json_begin_array(writer->json, NULL);
    put_text_number(writer, named->function);
    put_text_number(writer, frame->path == NULL && frame->language != LEDGER_NATIVE
                                ? languages_names[frame->language]
                                : frame->path);
    put_text_number(writer, named->file);
    json_put_number(writer->json, NULL, named->line);
    json_put_number(writer->json, NULL, named->inlined);
    json_put_text(writer->json, NULL,
                  frame->path != NULL && !frame->is_whole_function ? offset : NULL);
    json_end(writer->json);
}

void html_put_sites(struct json_writer *json, const struct table *table)
{
    struct writer writer = {json, .table = table};

    json_begin_object(json, "lists");
    put_list(&writer, "heap", TABLE_HEAP);
    put_list(&writer, "mappings", TABLE_MAPPINGS);
    put_list(&writer, "arenas", TABLE_ARENA_BLOCKS);
    json_end(json);
    json_begin_lines(json, "calls");
    for (size_t i = 0; i < writer.calls.count; i++)
        put_call(&writer, writer.calls.keys[i].bytes);
    json_end(json);
    json_begin_lines(json, "ends");
    for (size_t end = 0; end < LANGUAGES_END_COUNT; end++)
        json_put_text(json, NULL, end != LEDGER_END_COMPLETE ? names_of_ends[end].label : NULL);
    json_end(json);
    json_begin_lines(json, "texts");
    for (size_t i = 0; i < writer.texts.count; i++)
        json_put_text(json, NULL, writer.texts.keys[i].bytes);
    json_end(json);
    intern_free(&writer.texts);
    intern_free(&writer.calls);
    arena_free(&writer.arena);
}
