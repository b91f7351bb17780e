#include "report/limit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/quantity.h"
#include "profile/memory.h"
#include "report/notes.h"
#include "report/printable.h"
#include "report/scale.h"

enum {
    MILLION = 1000000,
    /* Any growth is infinitely many percent of a new site, and a few stdio buffers are no leak. */
    NOISE_BYTES = 32 << 10,
    NAMED_SITES = 5,
};

bool limit_parse(const char *text, struct limit *limit)
{
    limit->text = text;
    limit->is_percentage = quantity_parse_percentage(text, &limit->value);
    return limit->is_percentage || quantity_parse_size(text, &limit->value);
}

bool limit_can_judge(const struct view *view, struct error *error)
{
    struct notes notes = notes_collect(view);
    bool can = true;

    for (size_t i = 0; i < notes.count && can; i++) {
        if (notes.items[i].hides_growth)
            can = fail(error, "--fail-over cannot judge incomplete data: %s", notes.items[i].text);
    }
    notes_free(&notes);
    if (can && view->site_count == 0)
        return fail(error, "--fail-over has nothing to judge: no stack matches --filter");
    return can;
}

static uint64_t allowance(const struct limit *limit, uint64_t before)
{
    if (!limit->is_percentage)
        return limit->value;

    unsigned __int128 share = (unsigned __int128)before * limit->value / MILLION;

    return share < UINT64_MAX ? (uint64_t)share : UINT64_MAX;
}

static uint64_t growth(const struct profile_figures *before, const struct profile_figures *now)
{
    return now->live.bytes > before->live.bytes ? now->live.bytes - before->live.bytes : 0;
}

static bool site_is_over(const struct limit *limit, const struct view *view,
                         const struct view_site *site)
{
    uint64_t grown = growth(&site->before, &site->figures);

    return grown > allowance(limit, site->before.live.bytes) &&
           (grown > NOISE_BYTES || grown > allowance(limit, view->before.live.bytes));
}

static void write_excess(FILE *out, const struct limit *limit, const char *what,
                         const struct profile_figures *before, const struct profile_figures *now)
{
    printable_line(out, "nmt: over the limit of %s: %s grew by %s, from %s", limit->text, what,
                   scale_format_bound(growth(before, now), REPORT_KB).text,
                   scale_format(before->live.bytes, REPORT_KB).text);
}

/* The caller frees it. */
static char *site_name(const struct view *view, const struct view_site *site)
{
    const struct cached_frame *frame = view_first_frame(view, site);

    if (frame == NULL || frame->module == NULL)
        return memory_format("a site of %s", site->category);

    const char *module = basename(frame->module->path);

    if (frame->calls[0].function == NULL)
        return memory_format("%s+0x%" PRIx64, module, frame->offset);
    return memory_format("%s in %s", frame->calls[0].function, module);
}

bool limit_holds(const struct limit *limit, const struct view *view, FILE *out)
{
    bool total_is_over =
        growth(&view->before, &view->total) > allowance(limit, view->before.live.bytes);
    size_t over = 0;

    if (total_is_over)
        write_excess(out, limit, "the total", &view->before, &view->total);
    for (const struct view_site *site = view->sites; site < view->sites + view->site_count;
         site++) {
        if (site_is_over(limit, view, site) && over++ < NAMED_SITES) {
            char *name = site_name(view, site);

            write_excess(out, limit, name, &site->before, &site->figures);
            free(name);
        }
    }
    if (over > NAMED_SITES)
        fprintf(out, "nmt: sites over the limit in all: %zu\n", over);
    return !total_is_over && over == 0;
}
