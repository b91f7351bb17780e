#include "output/text/text.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/statistics.h"
#include "base/printable.h"
#include "base/scale.h"
#include "output/text/colour.h"
#include "output/text/text_heading.h"
#include "output/text/text_leaks.h"
#include "output/text/text_map.h"
#include "output/text/text_summary.h"
#include "profile/amount.h"

enum { BRIEF_CATEGORIES = 5 };

/* The columns are jcmd's. */
enum { LABEL_WIDTH = 30 };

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

void text_write_stack(FILE *out, const struct view_site *site)
{
    for (size_t i = 0; i < site->frame_count; i++)
        fwrite_unlocked(site->frames[i]->text, 1, site->frames[i]->text_size, out);
    if (site->frame_count < site->location_count)
        fprintf(out, "[%zu more]\n", site->location_count - site->frame_count);
    else if (site->end != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[site->end].label);
    if (site->stack_count > 1)
        fprintf(out, "[one of %" PRIu32 " stacks through these functions]\n", site->stack_count);
}

static void write_site(const struct text_page *page, const struct view_site *site)
{
    FILE *out = page->out;
    struct profile_amount before = site->before.live, live = site->figures.live;
    bool is_mapped = usage_is_mapped(site->part);

    text_write_stack(out, site);
    fprintf(out, "%*s%s", TEXT_SITE_INDENT, "", text_page_labels[site->part]);
    if (is_mapped)
        text_page_reserved(page, "", &site->before, &site->figures);
    else
        colour_write(out, COLOUR_STRONG, scale_format(live.bytes, page->scale).text);
    fputs(" type=", out);
    colour_write(out, COLOUR_NAME, site->category);
    if (!is_mapped)
        text_page_change(page, before.bytes, live.bytes);
    text_page_count(page, before.blocks, live.blocks);
    fputc(')', out);
    if (site->kind == LEDGER_KIND_HEAP)
        text_page_remarks(page, &site->before, &site->figures);
    else
        fputc('\n', out);
    fputc('\n', out);
}

static bool is_unchanged(const struct view_site *site)
{
    return amount_is_zero(amount_less(site->figures.live, site->before.live)) &&
           site->figures.committed_bytes == site->before.committed_bytes;
}

static void write_sites(const struct text_page *page, struct view_list list)
{
    struct text_omitted smaller = {0}, same = {0};

    for (size_t i = 0; i < list.count; i++) {
        const struct view_site *site = &list.sites[i];

        if (i < list.listed_count)
            write_site(page, site);
        else
            text_page_omit(is_unchanged(site) ? &same : &smaller, site->before.live,
                           site->figures.live);
    }
    if (page->view->base != NULL) {
        text_page_omitted(page, smaller, "other changed site", "other changed sites");
        text_page_omitted(page, same, "unchanged site", "unchanged sites");
    } else {
        text_page_omitted(page, smaller, "smaller site", "smaller sites");
        text_page_omitted(page, same, "site", "sites");
    }
}

static void write_heap_sites(const struct text_page *page)
{
    const struct view *view = page->view;

    write_sites(page, (struct view_list){view->sites, view->site_count, view->listed_count});
}

static void write_other_sites(const struct text_page *page, const char *heading,
                              struct view_list list, struct view_list *previous)
{
    if (list.listed_count == 0)
        return;
    /* A listed site ends with a blank line, and a count of omitted ones does not. */
    fprintf(page->out, "%s%s:\n\n", previous->listed_count < previous->count ? "\n" : "", heading);
    write_sites(page, list);
    *previous = list;
}

static void write_details(const struct text_page *page)
{
    const struct view *view = page->view;
    struct view_list last = {view->sites, view->site_count, view->listed_count};

    text_map_write(page);
    if (!view->has_stacks) {
        fputs("There are no call sites to show: NMT_LEVEL=summary keeps no stacks.\n", page->out);
        return;
    }
    fputs("Details:\n\n", page->out);
    write_sites(page, last);
    write_other_sites(page, "Mappings and thread stacks", view->mappings, &last);
    write_other_sites(page, "Arena blocks in use, which lie in memory counted above",
                      view->arena_blocks, &last);
}

static void write_section(const struct text_page *page, const struct statistics_section *section)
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

static void write_statistics(const struct text_page *page)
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
    const struct text_page page = {out, view, options->scale};

    if (view->order == VIEW_BY_LOST) {
        text_leaks_write(&page);
        return;
    }
    fputs("Native Memory Tracking:\n\n", out);
    text_heading_write(out, view, options->scale);
    switch (options->kind) {
    case REPORT_SUMMARY:
        text_summary_total(&page);
        text_summary_categories(&page, options->top != 0 ? options->top : SIZE_MAX);
        break;
    case REPORT_DETAIL:
        text_summary_total(&page);
        text_summary_categories(&page, SIZE_MAX);
        write_details(&page);
        break;
    case REPORT_BRIEF:
        text_summary_total(&page);
        if (view->has_stacks)
            write_heap_sites(&page);
        else
            text_summary_categories(&page, BRIEF_CATEGORIES);
        break;
    case REPORT_STATISTICS:
        write_statistics(&page);
        break;
    default:
        break;
    }
}
