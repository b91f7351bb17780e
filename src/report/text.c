#include "report/text.h"

#include <inttypes.h>
#include <string.h>

#include "profile/amount.h"
#include "report/printable.h"
#include "report/scale.h"
#include "report/statistics.h"
#include "report/text_heading.h"

/* The columns are jcmd's. */
enum { NAME_WIDTH = 26, CATEGORY_INDENT = 28, SITE_INDENT = 29, LABEL_WIDTH = 30 };

struct page {
    FILE *out;
    const struct view *view;
    enum report_scale scale;
};

/* What a report leaves out. */
struct omitted {
    size_t count;
    struct profile_amount live;
};

static void format_call(FILE *out, const struct cached_frame *frame,
                        const struct profile_frame *call)
{
    const char *module = frame->module != NULL ? basename(frame->module->path) : "generated code";

    fprintf(out, "[0x%016" PRIx64 "] ", frame->address);
    if (call->function != NULL) {
        printable_write(out, call->function);
        if (call->has_function_offset)
            fprintf(out, "+0x%" PRIx64, call->function_offset);
        fputs(" in ", out);
    }
    printable_write(out, module);
    if (call->function == NULL)
        fprintf(out, "+0x%" PRIx64, frame->offset);
    if (call->file != NULL) {
        fputs(" (", out);
        printable_write(out, basename(call->file));
        if (call->line != 0)
            fprintf(out, ":%" PRIu32, call->line);
        fputc(')', out);
    }
    fputs(call->inlined ? " (inlined)\n" : "\n", out);
}

void text_format_frame(FILE *out, const struct cached_frame *frame)
{
    if (frame->module == NULL && frame->calls[0].function == NULL) {
        fputs("[generated code]\n", out);
        return;
    }
    for (size_t i = 0; i < frame->call_count; i++)
        format_call(out, frame, &frame->calls[i]);
}

static void write_amount(const struct page *page, const char *before, struct profile_amount amount,
                         const char *after)
{
    fprintf(page->out, "%s%s #%" PRIu64 "%s", before, scale_format(amount.bytes, page->scale).text,
            amount.blocks, after);
}

/* jcmd's "(peak=...)" would read as this line's own maximum, which is not known. */
static void write_share_of_peak(const struct page *page, const struct profile_figures *figures)
{
    if (!page->view->profile->peak.sites_at_peak_known)
        fputc('\n', page->out);
    else if (figures->live.bytes == figures->at_peak.bytes &&
             figures->live.blocks == figures->at_peak.blocks)
        fputs(" (at peak)\n", page->out);
    else
        write_amount(page, " (held ", figures->at_peak, " when the process peaked)\n");
}

static void write_peak(const struct page *page)
{
    const struct profile_peak *peak = &page->view->profile->peak;

    if (!peak->known) {
        fputs(" (a sum has no known peak)\n", page->out);
        return;
    }
    fprintf(page->out, " (peak=%s", scale_format(peak->bytes, page->scale).text);
    if (peak->sites_at_peak_known)
        fprintf(page->out, " #%" PRIu64, peak->blocks);
    fputc(')', page->out);
    if (peak->error_bytes > 0) {
        fprintf(page->out, " (the true peak is within %s of this)",
                scale_format_bound(peak->error_bytes, page->scale).text);
    }
    fputc('\n', page->out);
}

static void write_total(const struct page *page)
{
    const struct profile_figures *total = &page->view->total;
    struct scale_text live = scale_format(total->live.bytes, page->scale);

    if (page->view->at_peak)
        fputs("(Showing what was live when the process peaked)\n\n", page->out);
    fprintf(page->out, "Total: reserved=%s, committed=%s\n", live.text, live.text);
    write_amount(page, "       malloc: ", total->live, "");
    write_peak(page);
    write_amount(page, "       allocated in all: ", total->allocated, "\n\n");
}

static void omit(struct omitted *omitted, struct profile_amount live)
{
    omitted->count++;
    amount_add(&omitted->live, live);
}

static void write_omitted(const struct page *page, struct omitted omitted, const char *singular,
                          const char *plural)
{
    if (omitted.count == 0)
        return;
    fprintf(page->out, "(%zu %s omitted, holding", omitted.count,
            omitted.count == 1 ? singular : plural);
    if (omitted.live.blocks == 0)
        fputs(" nothing)\n", page->out);
    else
        write_amount(page, " ", omitted.live, ")\n");
}

static void write_category(const struct page *page, const struct view_category *category)
{
    struct scale_text live = scale_format(category->figures.live.bytes, page->scale);

    printable_line(page->out, "- %*s (reserved=%s, committed=%s)", NAME_WIDTH - 1, category->name,
                   live.text, live.text);
    fprintf(page->out, "%*s", CATEGORY_INDENT, "");
    write_amount(page, "(malloc=", category->figures.live, ")");
    write_share_of_peak(page, &category->figures);
    fputc('\n', page->out);
}

static void write_categories(const struct page *page, size_t top)
{
    struct omitted omitted = {0};

    for (size_t i = 0; i < page->view->category_count; i++) {
        const struct view_category *category = &page->view->categories[i];

        if (i < top && (category->figures.live.blocks > 0 || category->figures.at_peak.blocks > 0))
            write_category(page, category);
        else
            omit(&omitted, category->figures.live);
    }
    write_omitted(page, omitted, "category", "categories");
    if (omitted.count > 0)
        fputc('\n', page->out);
}

static void write_site(const struct page *page, const struct view_site *site)
{
    FILE *out = page->out;

    for (size_t i = 0; i < site->frame_count; i++)
        fwrite_unlocked(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    if (site->frame_count < site->location_count)
        fprintf(out, "[%zu more]\n", site->location_count - site->frame_count);
    else if (site->end != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[site->end].label);
    fprintf(out, "%*s(malloc=%s type=", SITE_INDENT, "",
            scale_format(site->figures.live.bytes, page->scale).text);
    printable_write(out, site->category);
    fprintf(out, " #%" PRIu64 ")", site->figures.live.blocks);
    write_share_of_peak(page, &site->figures);
    fputc('\n', out);
}

static void write_sites(const struct page *page)
{
    const struct view *view = page->view;
    struct omitted smaller = {0}, empty = {0};

    for (size_t i = 0; i < view->site_count; i++) {
        struct profile_amount live = view->sites[i].figures.live;

        if (i < view->listed_count)
            write_site(page, &view->sites[i]);
        else
            omit(live.blocks > 0 ? &smaller : &empty, live);
    }
    write_omitted(page, smaller, "smaller site", "smaller sites");
    write_omitted(page, empty, "site", "sites");
}

static void write_section(const struct page *page, const struct statistics_section *section)
{
    fprintf(page->out, "%s:\n", section->name.label);
    for (const struct statistics_row *row = section->rows; row->name.key != NULL; row++) {
        fprintf(page->out, "  %-*s", LABEL_WIDTH, row->name.label);
        if (row->is_bytes)
            fprintf(page->out, "%12s\n", scale_format(row->value, page->scale).text);
        else
            fprintf(page->out, "%12" PRIu64 "\n", row->value);
    }
    fputc('\n', page->out);
}

static void write_stacks(FILE *out, struct statistics_stacks stacks)
{
    fprintf(out, "%12" PRIu64 " %14" PRIu64 "\n", stacks.sites, stacks.allocated_blocks);
}

static void write_statistics(const struct page *page)
{
    FILE *out = page->out;
    struct statistics statistics;

    statistics_collect(&statistics, page->view);
    for (size_t i = 0; i < STATISTICS_SECTIONS; i++)
        write_section(page, &statistics.sections[i]);
    fprintf(out, "%-*s  %12s %14s\n", LABEL_WIDTH, "Truncated walks:", "stacks", "allocations");
    for (size_t end = LEDGER_END_COMPLETE + 1; end < LEDGER_END_COUNT; end++) {
        fprintf(out, "  %-*s", LABEL_WIDTH, statistics_ends[end].label);
        write_stacks(out, statistics.by_end[end]);
    }
    fprintf(out, "\n%-*s  %12s %14s\n", LABEL_WIDTH, "Stack depth:", "stacks", "allocations");
    for (size_t depth = 0; depth <= LEDGER_MAX_DEPTH; depth++) {
        if (statistics.by_depth[depth].sites > 0) {
            fprintf(out, "  %-*zu", LABEL_WIDTH, depth);
            write_stacks(out, statistics.by_depth[depth]);
        }
    }
}

void text_write(FILE *out, const struct view *view, const struct report_options *options)
{
    const struct page page = {out, view, options->scale};

    fputs("Native Memory Tracking:\n\n", out);
    text_heading_write(out, view, options->scale);
    switch (options->kind) {
    case REPORT_SUMMARY:
        write_total(&page);
        write_categories(&page, options->top != 0 ? options->top : SIZE_MAX);
        break;
    case REPORT_DETAIL:
        write_total(&page);
        write_categories(&page, SIZE_MAX);
        fputs("Details:\n\n", out);
        write_sites(&page);
        break;
    case REPORT_BRIEF:
        write_total(&page);
        write_sites(&page);
        break;
    case REPORT_STATISTICS:
        write_statistics(&page);
        break;
    }
}
