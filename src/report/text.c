#include "report/text.h"

#include <inttypes.h>
#include <string.h>

#include "profile/amount.h"
#include "report/change.h"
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
    struct profile_amount live, before;
};

static void format_call(FILE *out, const struct cached_frame *frame,
                        const struct profile_frame *call)
{
    const char *module = frame->module != NULL ? basename(frame->module->path) : "generated code";

    if (!frame->is_whole_function)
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

/* In a diff, a figure that changed is followed by the change. */
static void write_bytes_change(const struct page *page, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);

    if (page->view->base != NULL && change.size != 0) {
        fprintf(page->out, " %c%s", change.is_loss ? '-' : '+',
                scale_format(change.size, page->scale).text);
    }
}

static void write_bytes(const struct page *page, const char *label, uint64_t before, uint64_t now)
{
    fprintf(page->out, "%s%s", label, scale_format(now, page->scale).text);
    write_bytes_change(page, before, now);
}

static void write_blocks(const struct page *page, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);

    fprintf(page->out, " #%" PRIu64, now);
    if (page->view->base != NULL && change.size != 0)
        fprintf(page->out, " %c%" PRIu64, change.is_loss ? '-' : '+', change.size);
}

static void write_changing(const struct page *page, const char *label, struct profile_amount before,
                           struct profile_amount now)
{
    write_bytes(page, label, before.bytes, now.bytes);
    write_blocks(page, before.blocks, now.blocks);
}

static void write_reserved(const struct page *page, uint64_t before, uint64_t now)
{
    write_bytes(page, "reserved=", before, now);
    write_bytes(page, ", committed=", before, now);
}

/* jcmd's "(peak=...)" would read as this line's own maximum, which is not known. */
static void write_share_of_peak(const struct page *page, const struct profile_figures *figures)
{
    if (!page->view->profile->peak.sites_at_peak_known || page->view->base != NULL)
        fputc('\n', page->out);
    else if (figures->live.bytes == figures->at_peak.bytes &&
             figures->live.blocks == figures->at_peak.blocks)
        fputs(" (at peak)\n", page->out);
    else
        write_amount(page, " (held ", figures->at_peak, " when the process peaked)\n");
}

/* Ends the line of a category or a site. */
static void write_remarks(const struct page *page, const struct profile_figures *before,
                          const struct profile_figures *figures)
{
    if (page->view->order == VIEW_BY_ALLOCATED) {
        write_changing(page, " (allocated in all: ", before->allocated, figures->allocated);
        fputc(')', page->out);
    }
    write_share_of_peak(page, figures);
    fputc('\n', page->out);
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
    const struct profile_figures *total = &page->view->total, *before = &page->view->before;

    if (page->view->at_peak)
        fputs("(Showing what was live when the process peaked)\n\n", page->out);
    fputs("Total: ", page->out);
    write_reserved(page, before->live.bytes, total->live.bytes);
    write_changing(page, "\n       malloc: ", before->live, total->live);
    write_peak(page);
    write_changing(page, "       allocated in all: ", before->allocated, total->allocated);
    fputs("\n\n", page->out);
}

static void omit(struct omitted *omitted, struct profile_amount before, struct profile_amount live)
{
    omitted->count++;
    amount_add(&omitted->before, before);
    amount_add(&omitted->live, live);
}

static void write_omitted(const struct page *page, struct omitted omitted, const char *singular,
                          const char *plural)
{
    if (omitted.count == 0)
        return;
    fprintf(page->out, "(%zu %s omitted, holding", omitted.count,
            omitted.count == 1 ? singular : plural);
    if (omitted.live.blocks == 0 && omitted.before.blocks == 0)
        fputs(" nothing", page->out);
    else
        write_changing(page, " ", omitted.before, omitted.live);
    fputs(")\n", page->out);
}

static void write_category(const struct page *page, const struct view_category *category)
{
    struct profile_amount before = category->before.live, live = category->figures.live;
    size_t length = strlen(category->name);

    fprintf(page->out, "- %*s", length < NAME_WIDTH ? NAME_WIDTH - 1 - (int)length : 0, "");
    printable_write(page->out, category->name);
    fputs(" (", page->out);
    write_reserved(page, before.bytes, live.bytes);
    fprintf(page->out, ")\n%*s", CATEGORY_INDENT, "");
    write_changing(page, "(malloc=", before, live);
    fputc(')', page->out);
    write_remarks(page, &category->before, &category->figures);
}

static bool is_worth_listing(const struct view *view, const struct view_category *category)
{
    if (category->figures.live.blocks > 0 || view->order == VIEW_BY_ALLOCATED)
        return true;
    return view->base != NULL ? category->before.live.blocks > 0
                              : category->figures.at_peak.blocks > 0;
}

static void write_categories(const struct page *page, size_t top)
{
    struct omitted omitted = {0};

    for (size_t i = 0; i < page->view->category_count; i++) {
        const struct view_category *category = &page->view->categories[i];

        if (i < top && is_worth_listing(page->view, category))
            write_category(page, category);
        else
            omit(&omitted, category->before.live, category->figures.live);
    }
    write_omitted(page, omitted, "category", "categories");
    if (omitted.count > 0)
        fputc('\n', page->out);
}

static void write_site(const struct page *page, const struct view_site *site)
{
    FILE *out = page->out;
    struct profile_amount before = site->before.live, live = site->figures.live;

    for (size_t i = 0; i < site->frame_count; i++)
        fwrite_unlocked(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    if (site->frame_count < site->location_count)
        fprintf(out, "[%zu more]\n", site->location_count - site->frame_count);
    else if (site->end != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[site->end].label);
    if (site->stack_count > 1)
        fprintf(out, "[one of %" PRIu32 " stacks through these functions]\n", site->stack_count);
    fprintf(out, "%*s(malloc=%s type=", SITE_INDENT, "",
            scale_format(live.bytes, page->scale).text);
    printable_write(out, site->category);
    write_bytes_change(page, before.bytes, live.bytes);
    write_blocks(page, before.blocks, live.blocks);
    fputc(')', out);
    write_remarks(page, &site->before, &site->figures);
}

static void write_sites(const struct page *page)
{
    const struct view *view = page->view;
    struct omitted smaller = {0}, same = {0};

    for (size_t i = 0; i < view->site_count; i++) {
        struct profile_amount before = view->sites[i].before.live;
        struct profile_amount live = view->sites[i].figures.live;

        if (i < view->listed_count)
            write_site(page, &view->sites[i]);
        else
            omit(amount_is_zero(amount_less(live, before)) ? &same : &smaller, before, live);
    }
    if (view->base != NULL) {
        write_omitted(page, smaller, "other changed site", "other changed sites");
        write_omitted(page, same, "unchanged site", "unchanged sites");
    } else {
        write_omitted(page, smaller, "smaller site", "smaller sites");
        write_omitted(page, same, "site", "sites");
    }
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
