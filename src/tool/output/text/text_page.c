#include "output/text/text_page.h"

#include <inttypes.h>

#include "base/change.h"
#include "base/scale.h"
#include "output/text/colour.h"
#include "profile/amount.h"
#include "query/sampling_error.h"

const char *const text_page_labels[USAGE_PART_COUNT] = {
    [USAGE_MALLOC] = "(malloc=",     [USAGE_MMAP] = "(mmap: ",
    [USAGE_STACK] = "(stack: ",      [USAGE_ARENA_MALLOC] = "(arena=",
    [USAGE_ARENA_MMAP] = "(arena: ", [USAGE_ARENA_BLOCKS] = "(arena in use=",
};

void text_page_change(const struct text_page *page, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);

    if (page->view->base != NULL && change.size != 0) {
        colour_set(page->out, change.is_loss ? COLOUR_LOSS : COLOUR_GROWTH);
        fprintf(page->out, " %c%s", change.is_loss ? '-' : '+',
                scale_format(change.size, page->scale).text);
        colour_set(page->out, COLOUR_PLAIN);
    }
}

void text_page_bytes(const struct text_page *page, const char *label, uint64_t before, uint64_t now)
{
    fprintf(page->out, "%s%s", label, scale_format(now, page->scale).text);
    text_page_change(page, before, now);
}

void text_page_count(const struct text_page *page, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);

    fprintf(page->out, " #%" PRIu64, now);
    if (page->view->base != NULL && change.size != 0)
        fprintf(page->out, " %c%" PRIu64, change.is_loss ? '-' : '+', change.size);
}

void text_page_amount(const struct text_page *page, const char *label, struct profile_amount before,
                      struct profile_amount now)
{
    text_page_bytes(page, label, before.bytes, now.bytes);
    text_page_count(page, before.blocks, now.blocks);
}

void text_page_reserved(const struct text_page *page, const char *label,
                        const struct profile_figures *before, const struct profile_figures *now)
{
    fputs(label, page->out);
    text_page_bytes(page, "reserved=", before->live.bytes, now->live.bytes);
    text_page_bytes(page, ", committed=", before->committed_bytes, now->committed_bytes);
}

void text_page_margin(const struct text_page *page, const struct profile_figures *before,
                      const struct profile_figures *now)
{
    if (!sampling_error_applies(page->view))
        return;

    struct sampling_error margin = sampling_error_of(page->view, before, now);

    fputs(" (", page->out);
    if (margin.live != 0)
        fprintf(page->out, "estimate ±%s", scale_format_bound(margin.live, page->scale).text);
    if (margin.change != 0) {
        fprintf(page->out, "%schange ±%s", margin.live != 0 ? ", " : "",
                scale_format_bound(margin.change, page->scale).text);
    }
    fputc(')', page->out);
}

void text_page_allocated(const struct text_page *page, const char *label,
                         const struct profile_figures *before, const struct profile_figures *now)
{
    uint64_t error = estimate_error(now->allocated_variance, page->view->sample_bytes);

    text_page_amount(page, label, before->allocated, now->allocated);
    if (error != 0)
        fprintf(page->out, " (estimate ±%s)", scale_format_bound(error, page->scale).text);
}

void text_page_remarks(const struct text_page *page, const struct profile_figures *before,
                       const struct profile_figures *now)
{
    text_page_margin(page, before, now);
    if (page->view->order == VIEW_BY_ALLOCATED) {
        text_page_allocated(page, " (allocated in all: ", before, now);
        fputc(')', page->out);
    }
    /* jcmd's "(peak=...)" would read as this line's own maximum, which is not known. */
    if (!page->view->profile->peak.sites_at_peak_known || page->view->base != NULL)
        fputc('\n', page->out);
    else if (amount_is_zero(amount_less(now->live, now->at_peak)))
        fputs(" (at peak)\n", page->out);
    else
        fprintf(page->out, " (held %s #%" PRIu64 " when the process peaked)\n",
                scale_format(now->at_peak.bytes, page->scale).text, now->at_peak.blocks);
}

void text_page_omit(struct text_omitted *omitted, struct profile_amount before,
                    struct profile_amount live)
{
    omitted->count++;
    amount_add(&omitted->before, before);
    amount_add(&omitted->live, live);
}

void text_page_omitted(const struct text_page *page, struct text_omitted omitted,
                       const char *singular, const char *plural)
{
    if (omitted.count == 0)
        return;
    fprintf(page->out, "(%zu %s omitted, holding", omitted.count,
            omitted.count == 1 ? singular : plural);
    if (omitted.live.blocks == 0 && omitted.before.blocks == 0)
        fputs(" nothing", page->out);
    else
        text_page_amount(page, " ", omitted.before, omitted.live);
    fputs(")\n", page->out);
}
