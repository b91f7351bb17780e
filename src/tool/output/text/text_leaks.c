#include "output/text/text_leaks.h"

#include <inttypes.h>

#include "analysis/leaks.h"
#include "base/scale.h"
#include "output/text/colour.h"
#include "output/text/text.h"
#include "output/text/text_heading.h"
#include "profile/amount.h"

static void write_amount(const struct text_page *page, const char *label,
                         struct profile_amount amount)
{
    fprintf(page->out, "%s%s in %" PRIu64 " %s", label,
            scale_format(amount.bytes, page->scale).text, amount.blocks,
            amount.blocks == 1 ? "block" : "blocks");
}

static void write_verdict(const struct text_page *page)
{
    const struct profile_figures *total = &page->view->total;
    struct leaks_summary summary = leaks_judge(page->view);
    FILE *out = page->out;

    if (summary.scanned == 0) {
        fputs("Lost: unknown, since no process was scanned\n\n", out);
        return;
    }
    if (summary.verdict == LEAKS_FOUND) {
        colour_write(out, COLOUR_GROWTH, "Lost:");
        write_amount(page, " ", amount_all_lost(total));
    } else {
        fputs(summary.is_unsure ? "Lost: nothing that was found" : "Lost: nothing", out);
    }
    if (total->indirect.blocks > 0)
        write_amount(page, ", of which only lost blocks point to ", total->indirect);
    write_amount(page, "\nStill reachable: ", total->reachable);
    if (summary.is_unsure)
        fputs("\nUnsure: not everything was seen; the notes below say what", out);
    if (summary.scanned == 1)
        fputs("\nThe scan paused the process for", out);
    else
        fprintf(out, "\nThe scans paused each of %zu processes for at most", summary.scanned);
    fprintf(out, " %.1f ms.\n\n", (double)summary.longest_pause_ns / 1e6);
}

static void write_part(const struct text_page *page, const char *label,
                       struct profile_amount amount)
{
    if (amount.blocks > 0)
        fprintf(page->out, "%s=%s #%" PRIu64 " ", label,
                scale_format(amount.bytes, page->scale).text, amount.blocks);
}

static void write_site(const struct text_page *page, const struct view_site *site)
{
    text_write_stack(page->out, site);
    fprintf(page->out, "%*s(", TEXT_SITE_INDENT, "");
    write_part(page, "lost", site->figures.lost);
    write_part(page, "indirect", site->figures.indirect);
    write_part(page, "reachable", site->figures.reachable);
    fputs("type=", page->out);
    colour_write(page->out, COLOUR_NAME, site->category);
    fputs(")\n\n", page->out);
}

void text_leaks_write(const struct text_page *page)
{
    const struct view *view = page->view;
    struct profile_amount omitted = {0};
    size_t omitted_sites = 0;

    write_verdict(page);
    text_heading_write(page->out, view, page->scale);
    for (size_t i = 0; i < view->site_count; i++) {
        struct profile_amount lost = amount_all_lost(&view->sites[i].figures);

        if (i < view->listed_count) {
            write_site(page, &view->sites[i]);
        } else if (lost.blocks > 0) {
            amount_add(&omitted, lost);
            omitted_sites++;
        }
    }
    if (omitted_sites > 0) {
        fprintf(page->out, "(%zu smaller %s", omitted_sites, omitted_sites == 1 ? "site" : "sites");
        write_amount(page, " lost ", omitted);
        fputs(")\n", page->out);
    }
}
