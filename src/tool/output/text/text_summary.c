#include "output/text/text_summary.h"

#include <inttypes.h>
#include <string.h>

#include "base/scale.h"
#include "output/text/colour.h"
#include "profile/amount.h"

/* The columns are jcmd's. */
enum { NAME_WIDTH = 26, CATEGORY_INDENT = 28 };

static bool holds_any(const struct profile_figures *before, const struct profile_figures *now)
{
    return now->live.blocks > 0 || before->live.blocks > 0;
}

static void write_peak(const struct text_page *page)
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
        fprintf(page->out, " (the true peak is %swithin %s of this)",
                page->view->sample_bytes != 0 ? "probably " : "",
                scale_format_bound(peak->error_bytes, page->scale).text);
    }
    fputc('\n', page->out);
}

static void write_mapped_total(const struct text_page *page, const char *label,
                               struct profile_figures before, struct profile_figures now)
{
    if (!holds_any(&before, &now))
        return;
    text_page_reserved(page, label, &before, &now);
    text_page_count(page, before.live.blocks, now.live.blocks);
    fputc('\n', page->out);
}

static uint64_t arena_bytes(const struct usage *usage)
{
    return usage->parts[USAGE_ARENA_MALLOC].live.bytes +
           usage->parts[USAGE_ARENA_MMAP].committed_bytes;
}

static void write_arena_total(const struct text_page *page)
{
    const struct usage *now = &page->view->usage, *before = &page->view->usage_before;

    if (arena_bytes(now) == 0 && arena_bytes(before) == 0)
        return;
    text_page_bytes(page, "       of those, arenas: ", arena_bytes(before), arena_bytes(now));
    text_page_amount(page, " (in use: ", before->parts[USAGE_ARENA_BLOCKS].live,
                     now->parts[USAGE_ARENA_BLOCKS].live);
    fputs(")\n", page->out);
}

static void write_rss(const struct text_page *page)
{
    const struct view *view = page->view;
    uint64_t now = usage_rss_bytes(view->profile);
    uint64_t before = view->base != NULL ? usage_rss_bytes(view->base) : 0;

    if (now == 0 || view->at_peak)
        return;
    text_page_bytes(page, "RSS:   ", before != 0 ? before : now, now);
    fprintf(page->out, " (the kernel's figure%s)\n",
            view->profile->process_count > 1 ? "s for the running processes, added up" : "");
}

void text_summary_total(const struct text_page *page)
{
    const struct view *view = page->view;
    const struct usage *now = &view->usage, *before = &view->usage_before;
    struct profile_figures sum = usage_sum(now), sum_before = usage_sum(before);

    if (view->at_peak)
        fputs("(Showing what was live when the process peaked)\n\n", page->out);
    colour_write(page->out, COLOUR_STRONG, "Total:");
    text_page_reserved(page, " ", &sum_before, &sum);
    text_page_amount(page, "\n       malloc: ", view->before.live, view->total.live);
    text_page_margin(page, &view->before, &view->total);
    write_peak(page);
    text_page_allocated(page, "       allocated in all: ", &view->before, &view->total);
    fputc('\n', page->out);
    write_mapped_total(page, "       mmap:   ", usage_pair(before, USAGE_MMAP, USAGE_ARENA_MMAP),
                       usage_pair(now, USAGE_MMAP, USAGE_ARENA_MMAP));
    write_mapped_total(page, "       stack:  ", before->parts[USAGE_STACK],
                       now->parts[USAGE_STACK]);
    write_arena_total(page);
    write_rss(page);
    fputc('\n', page->out);
}

static bool is_worth_a_line(const struct view *view, const struct view_category *category,
                            enum usage_part part)
{
    const struct profile_figures *now = &category->usage.parts[part];
    const struct profile_figures *before = &category->usage_before.parts[part];

    return holds_any(before, now) || (view->base == NULL && now->at_peak.blocks > 0) ||
           (view->order == VIEW_BY_ALLOCATED &&
            (now->allocated.blocks > 0 || before->allocated.blocks > 0));
}

static void write_part(const struct text_page *page, const struct view_category *category,
                       enum usage_part part)
{
    const struct profile_figures *now = &category->usage.parts[part];
    const struct profile_figures *before = &category->usage_before.parts[part];

    fprintf(page->out, "%*s", CATEGORY_INDENT, "");
    if (part == USAGE_STACK) {
        fputs("(thread", page->out);
        text_page_count(page, before->live.blocks, now->live.blocks);
        fprintf(page->out, ")\n%*s", CATEGORY_INDENT, "");
    }
    if (usage_is_mapped(part))
        text_page_reserved(page, text_page_labels[part], before, now);
    else
        text_page_amount(page, text_page_labels[part], before->live, now->live);
    fputc(')', page->out);
    if (part == USAGE_MALLOC || part == USAGE_ARENA_MALLOC)
        text_page_remarks(page, before, now);
    else
        fputc('\n', page->out);
}

static void write_category(const struct text_page *page, const struct view_category *category)
{
    struct profile_figures now = usage_sum(&category->usage);
    struct profile_figures before = usage_sum(&category->usage_before);
    size_t length = strlen(category->name);

    fprintf(page->out, "- %*s", length < NAME_WIDTH ? NAME_WIDTH - 1 - (int)length : 0, "");
    colour_write(page->out, COLOUR_NAME, category->name);
    text_page_reserved(page, " (", &before, &now);
    fputs(")\n", page->out);
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        if (is_worth_a_line(page->view, category, part))
            write_part(page, category, part);
    }
    fputc('\n', page->out);
}

static bool is_worth_listing(const struct view *view, const struct view_category *category)
{
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        if (is_worth_a_line(view, category, part))
            return true;
    }
    return false;
}

void text_summary_categories(const struct text_page *page, size_t top)
{
    struct text_omitted omitted = {0};

    for (size_t i = 0; i < page->view->category_count; i++) {
        const struct view_category *category = &page->view->categories[i];

        if (i < top && is_worth_listing(page->view, category))
            write_category(page, category);
        else
            text_page_omit(&omitted, usage_sum(&category->usage_before).live,
                           usage_sum(&category->usage).live);
    }
    text_page_omitted(page, omitted, "category", "categories");
    if (omitted.count > 0)
        fputc('\n', page->out);
}
