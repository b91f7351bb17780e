/* The total and the categories of a text report. */
#include "output/text/page.h"

#include "output/text/colour.h"

#include <inttypes.h>

/* The columns are jcmd's. */
enum { NAME_WIDTH = 26, CATEGORY_INDENT = 28 };

static void write_peak(const struct text_page *page)
{
    const struct profile_peak *peak = &page->table->profile->peak;

    if (!peak->known) {
        fputs(" (a sum has no known peak)\n", page->out);
        return;
    }
    fprintf(page->out, " (peak=%s", scale_format(peak->bytes, page->scale).text);
    if (peak->sites_at_peak_known)
        fprintf(page->out, " #%" PRIu64, peak->blocks);
    fputc(')', page->out);
    if (peak->error_bytes > 0) {
        fprintf(page->out, " (the true peak is %swithin %s of this)",
                page->table->sampling.rate != 0 ? "probably " : "",
                scale_format_bound(peak->error_bytes, page->scale).text);
    }
    fputc('\n', page->out);
}

static void write_mapped_total(const struct text_page *page, const char *label,
                               struct measures measures)
{
    if (!measures_hold_any(&measures))
        return;
    text_page_reserved(page, label, &measures);
    text_page_count(page, &measures, COLUMN_MAPPINGS);
    fputc('\n', page->out);
}

static void write_arena_total(const struct text_page *page)
{
    const struct measures *parts = page->table->usage.parts;
    const struct measures *heap = &parts[USAGE_ARENA_MALLOC], *mapped = &parts[USAGE_ARENA_MMAP];
    uint64_t before = heap->before.live.bytes + mapped->before.committed_bytes;
    uint64_t now = heap->now.live.bytes + mapped->now.committed_bytes;

    if (before == 0 && now == 0)
        return;
    text_page_bytes(page, "       of those, arenas: ", before, now);
    text_page_amount(page, " (in use: ", &parts[USAGE_ARENA_BLOCKS], COLUMN_LIVE_BYTES);
    fputc(')', page->out);
    text_page_pool_error(page, &parts[USAGE_ARENA_BLOCKS]);
    fputc('\n', page->out);
}

static void write_rss(const struct text_page *page)
{
    const struct table *table = page->table;
    uint64_t now = profile_rss_bytes(table->profile);
    uint64_t before = table->base != NULL ? profile_rss_bytes(table->base) : 0;

    if (now == 0 || table->at_peak)
        return;
    text_page_bytes(page, "RSS:   ", before != 0 ? before : now, now);
    fprintf(page->out, " (the kernel's figure%s)\n",
            table->profile->process_count > 1 ? "s for the running processes, added up" : "");
}

void text_summary_total(const struct text_page *page)
{
    const struct table *table = page->table;
    struct measures sum = usage_sum(&table->usage);

    if (table->at_peak && table->profile->peak.is_combined)
        fputs("(Showing what was live at each executable's highest peak, added up)\n\n", page->out);
    else if (table->at_peak)
        fputs("(Showing what was live when the process peaked)\n\n", page->out);
    colour_write(page->out, COLOUR_STRONG, "Total:");
    text_page_reserved(page, " ", &sum);
    text_page_amount(page, "\n       malloc: ", &table->total, COLUMN_LIVE_BYTES);
    text_page_error(page, &table->total);
    text_page_columns(page, TABLE_HEAP, &table->total, " (", ")");
    write_peak(page);
    text_page_allocated(page, "       allocated in all: ", &table->total);
    fputc('\n', page->out);
    write_mapped_total(page,
                       "       mmap:   ", usage_pair(&table->usage, USAGE_MMAP, USAGE_ARENA_MMAP));
    write_mapped_total(page, "       stack:  ", table->usage.parts[USAGE_STACK]);
    write_arena_total(page);
    write_rss(page);
    fputc('\n', page->out);
}

static bool is_worth_a_line(const struct table *table, const struct measures *part)
{
    enum column_id order = table_order(table) + column_has_blocks(table_order(table));

    return measures_hold_any(part) || (table->base == NULL && part->now.at_peak.blocks > 0) ||
           table_value(table, part, order) > 0 || table_before(table, part, order) > 0;
}

static void write_part(const struct text_page *page, const struct measures *measures,
                       enum usage_part part)
{
    fprintf(page->out, "%*s", CATEGORY_INDENT, "");
    if (part == USAGE_STACK) {
        fputs("(thread", page->out);
        text_page_count(page, measures, COLUMN_MAPPINGS);
        fprintf(page->out, ")\n%*s", CATEGORY_INDENT, "");
    }
    if (usage_is_mapped(part))
        text_page_reserved(page, text_page_labels[part], measures);
    else
        text_page_amount(page, text_page_labels[part], measures, COLUMN_LIVE_BYTES);
    fputc(')', page->out);
    if (part == USAGE_ARENA_BLOCKS)
        text_page_pool_error(page, measures);
    if (usage_is_heap(part))
        text_page_remarks(page, measures);
    else
        fputc('\n', page->out);
}

static void write_category(const struct text_page *page, const struct table_category *category,
                           const struct measures *sum)
{
    size_t length = strlen(category->name);

    fprintf(page->out, "- %*s", length < NAME_WIDTH ? NAME_WIDTH - 1 - (int)length : 0, "");
    colour_write(page->out, COLOUR_NAME, category->name);
    text_page_reserved(page, " (", sum);
    fputs(")\n", page->out);
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        if (is_worth_a_line(page->table, &category->usage.parts[part]))
            write_part(page, &category->usage.parts[part], part);
    }
    fputc('\n', page->out);
}

void text_summary_categories(const struct text_page *page, size_t top)
{
    const struct table *table = page->table;
    struct text_omitted omitted = {0};

    for (size_t i = 0; i < table->category_count; i++) {
        const struct usage *usage = &table->categories[i].usage;
        struct measures sum = usage_sum(usage);

        if (i < top && (is_worth_a_line(table, &sum) ||
                        is_worth_a_line(table, &usage->parts[USAGE_ARENA_BLOCKS])))
            write_category(page, &table->categories[i], &sum);
        else
            text_page_omit(&omitted, &sum);
    }
    text_page_omitted(page, &omitted, "category", "categories");
    if (omitted.count > 0)
        fputc('\n', page->out);
}
