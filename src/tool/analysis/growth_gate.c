#include "analysis/growth_gate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/notes.h"
#include "base/memory.h"
#include "base/printable.h"
#include "base/scale.h"
#include "format/quantity.h"
#include "query/sampling_error.h"

enum {
    MILLION = 1000000,
    /* Any growth is infinitely many percent of a new site, and a few stdio buffers are no leak. */
    NOISE_BYTES = 32 << 10,
    NAMED_SITES = 5,
};

bool growth_gate_parse(const char *text, struct growth_gate *limit)
{
    limit->text = text;
    limit->is_percentage = quantity_parse_percentage(text, &limit->value);
    return limit->is_percentage || quantity_parse_size(text, &limit->value);
}

static bool target_matches(const struct view *view, bool with_mappings)
{
    return view->focus.filter.count == 0 || view->total.allocated.blocks > 0 ||
           (with_mappings && usage_sum(&view->usage).live.bytes > 0);
}

bool growth_gate_can_judge(const struct view *view, bool with_mappings, struct error *error)
{
    struct notes notes = notes_collect(view);
    bool can = true;

    for (size_t i = 0; i < notes.count && can; i++) {
        if (notes.items[i].hides_growth ||
            (with_mappings && strcmp(notes.items[i].code, "dropped_mappings") == 0))
            can = fail(error, "--fail-over cannot judge incomplete data: %s", notes.items[i].text);
    }
    notes_free(&notes);
    if (can && view->site_count == 0 && (!with_mappings || view->mappings.count == 0))
        return fail(
            error,
            "--fail-over has nothing to judge: no stack matches --filter, or all are suppressed");
    /* What was renamed, or is no longer tracked, would pass as a saving. */
    if (can && !target_matches(view, with_mappings))
        return fail(error, "--fail-over has nothing to judge: only the baseline matches --filter");
    return can;
}

static uint64_t allowance(const struct growth_gate *limit, uint64_t before)
{
    if (!limit->is_percentage)
        return limit->value;

    unsigned __int128 share = (unsigned __int128)before * limit->value / MILLION;

    return share < UINT64_MAX ? (uint64_t)share : UINT64_MAX;
}

/* The bytes that are judged, on each side. */
struct sizes {
    uint64_t before, now;
    struct sampling_error_sides sampled; /* the heap among them; zeroed if that is exact */
};

static struct sizes heap_sizes(const struct view *view, const struct profile_figures *before,
                               const struct profile_figures *now)
{
    struct sizes sizes = {.before = before->live.bytes, .now = now->live.bytes};

    if (sampling_error_applies(view))
        sizes.sampled = sampling_error_sides_of(view, before, now);
    return sizes;
}

static struct sizes total_sizes(const struct growth_gate *limit, const struct view *view)
{
    struct sizes sizes = heap_sizes(view, &view->before, &view->total);

    if (limit->with_mappings) {
        sizes.before = usage_sum(&view->usage_before).committed_bytes;
        sizes.now = usage_sum(&view->usage).committed_bytes;
    }
    return sizes;
}

static struct sizes site_sizes(const struct view *view, const struct view_site *site)
{
    if (usage_is_mapped(site->part))
        return (struct sizes){.before = site->before.committed_bytes,
                              .now = site->figures.committed_bytes};
    return heap_sizes(view, &site->before, &site->figures);
}

static uint64_t growth(struct sizes sizes)
{
    return sizes.now > sizes.before ? sizes.now - sizes.before : 0;
}

/* Whether sampling cannot explain a growth of more than `share` of the baseline plus `bytes`. */
static bool is_sure(const struct view *view, struct sizes sizes, double share, uint64_t bytes)
{
    struct estimate before = sizes.sampled.before, now = sizes.sampled.now;

    if (before.rate == 0 && now.rate == 0)
        return true;

    double unsampled_before = (double)(sizes.before - before.bytes);
    double extra = (double)bytes + unsampled_before * (1 + share) - (double)(sizes.now - now.bytes);

    /* Mappings alone grew by more than is allowed, so the heap has that much to spare. */
    if (extra < 0)
        now.bytes += (uint64_t)-extra;
    return estimate_exceeds(now, before, share, extra < 0 ? 0 : extra, view->site_count + 1);
}

static bool is_surely_over(const struct growth_gate *limit, const struct view *view,
                           struct sizes sizes)
{
    return growth(sizes) > allowance(limit, sizes.before) &&
           (limit->is_percentage ? is_sure(view, sizes, (double)limit->value / MILLION, 0)
                                 : is_sure(view, sizes, 0, limit->value));
}

static bool site_is_over(const struct growth_gate *limit, const struct view *view,
                         struct sizes total, struct sizes site)
{
    uint64_t least = MIN(NOISE_BYTES, allowance(limit, total.before));

    return is_surely_over(limit, view, site) && growth(site) > least &&
           is_sure(view, site, 0, least);
}

static void write_excess(FILE *out, const struct growth_gate *limit, const char *what,
                         struct sizes sizes)
{
    bool is_estimate = sizes.sampled.before.rate != 0 || sizes.sampled.now.rate != 0;

    printable_line(out, "nmt: over the limit of %s: %s grew by %s%s, from %s", limit->text, what,
                   is_estimate ? "an estimated " : "",
                   scale_format_bound(growth(sizes), SCALE_KB).text,
                   scale_format(sizes.before, SCALE_KB).text);
}

/* The caller frees it. */
static char *site_name(const struct view *view, const struct view_site *site)
{
    const struct cached_frame *frame = view_first_frame(view, site);

    if (view->focus.group == FOCUS_BY_LIBRARY)
        return memory_format("the category %s", site->category);
    if (frame == NULL || frame->module == NULL)
        return memory_format("a site of %s", site->category);

    const char *module = basename(frame->module->path);

    if (frame->calls[0].function == NULL)
        return memory_format("%s+0x%" PRIx64, module, frame->offset);
    return memory_format("%s in %s", frame->calls[0].function, module);
}

/* Adds to `over` the count of those that are over the limit, and names the first few. */
static void judge_sites(const struct growth_gate *limit, const struct view *view,
                        struct view_list list, size_t *over, FILE *out)
{
    struct sizes total = total_sizes(limit, view);

    for (const struct view_site *site = list.sites; site < list.sites + list.count; site++) {
        if (site_is_over(limit, view, total, site_sizes(view, site)) && (*over)++ < NAMED_SITES) {
            char *name = site_name(view, site);

            write_excess(out, limit, name, site_sizes(view, site));
            free(name);
        }
    }
}

bool growth_gate_holds(const struct growth_gate *limit, const struct view *view, FILE *out)
{
    struct view_list heap = {view->sites, view->site_count, view->listed_count};
    struct sizes total = total_sizes(limit, view);
    bool total_is_over = is_surely_over(limit, view, total);
    size_t over = 0;

    if (total_is_over)
        write_excess(out, limit, "the total", total);
    else if (growth(total) > allowance(limit, total.before))
        printable_line(out,
                       "nmt: the total's estimate grew by %s, but sampling can explain what "
                       "is over %s; a smaller NMT_SAMPLE would tell",
                       scale_format_bound(growth(total), SCALE_KB).text, limit->text);
    judge_sites(limit, view, heap, &over, out);
    if (limit->with_mappings)
        judge_sites(limit, view, view->mappings, &over, out);
    if (over > NAMED_SITES)
        fprintf(out, "nmt: sites over the limit in all: %zu\n", over);
    return !total_is_over && over == 0;
}
