#include "analysis/rss_report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/rss_view.h"
#include "base/memory.h"
#include "base/scale.h"
#include "output/json/json.h"
#include "output/text/text.h"

enum {
    TEXT_TOP = 10,
    TEXT_FRAMES = 8,
    /* One part in so many of RSS. */
    NOTED_DRIFT_SHARE = 100,
    LISTED_PIN_SHARE = 1000,
};

/* A view adds up every figure of the sites that it merges, and sorts by the two live ones. So each
 * list is a view of a profile whose sites carry its figures in place of their own. */
static struct profile_figures pack_pin(struct residency_pin pin)
{
    return (struct profile_figures){
        .live = {pin.bytes, pin.survivors.blocks},
        .allocated = {pin.survivors.bytes, pin.empty_bytes},
    };
}

struct residency_pin rss_view_pin(const struct view_site *site)
{
    const struct profile_figures *packed = &site->figures;

    return (struct residency_pin){
        .bytes = packed->live.bytes,
        .empty_bytes = packed->allocated.blocks,
        .survivors = {packed->allocated.bytes, packed->live.blocks},
    };
}

static struct profile_figures pack_mapping(struct residency_mapping resident,
                                           const struct profile_figures *figures)
{
    return (struct profile_figures){
        .live = {resident.bytes, figures->live.bytes},
        .allocated = {resident.file_bytes, figures->live.blocks},
        .committed_bytes = figures->committed_bytes,
    };
}

struct rss_view_mapping rss_view_mapping(const struct view_site *site)
{
    const struct profile_figures *packed = &site->figures;

    return (struct rss_view_mapping){
        .resident = {packed->live.bytes, packed->allocated.bytes},
        .reserved_bytes = packed->live.blocks,
        .committed_bytes = packed->committed_bytes,
        .count = packed->allocated.blocks,
    };
}

/* Shares all but its sites, which the caller frees, with the profile. */
static struct profile without_sites(const struct profile *profile, size_t room)
{
    struct profile list = *profile;

    list.sites = memory_allocate(room, sizeof *list.sites);
    list.site_count = list.other_site_count = list.region_count = 0;
    return list;
}

static void add_site(struct profile *list, struct profile_site site, struct profile_figures figures)
{
    site.kind = LEDGER_KIND_HEAP;
    site.figures = figures;
    list->sites[list->site_count++] = site;
}

static struct profile list_pins(const struct profile *profile, const struct residency *residency)
{
    struct profile list = without_sites(profile, profile->site_count);

    for (size_t i = 0; i < profile->site_count; i++) {
        if (residency->heap.pins[i].bytes > 0)
            add_site(&list, profile->sites[i], pack_pin(residency->heap.pins[i]));
    }
    return list;
}

static struct profile list_mappings(const struct profile *profile,
                                    const struct residency *residency)
{
    struct profile list = without_sites(profile, profile->other_site_count);

    for (size_t i = 0; i < profile->other_site_count; i++) {
        const struct profile_site *site = &profile->other_sites[i];

        if (site->kind == LEDGER_KIND_MAPPING && site->figures.live.bytes > 0)
            add_site(&list, *site, pack_mapping(residency->mappings[i], &site->figures));
    }
    return list;
}

/* The heading gets the list's frames with no name, to say why. */
static struct view *view_list(const struct rss_view *view, const struct profile *list,
                              uint64_t small_bytes)
{
    bool is_text = view->options->format == REPORT_TEXT;
    struct view *result = view_create(
        list, &(struct view_options){
                  .focus = view->options->focus,
                  .max_sites = view->top,
                  .small_bytes = is_text && view->options->top == 0 ? small_bytes : 0,
                  .small_from_rank = 1,
                  .max_frames = is_text ? TEXT_FRAMES : LEDGER_MAX_DEPTH,
                  .format_frame = is_text ? text_format_frame : json_report_format_frame,
              });

    for (size_t i = 0; i < list->module_count; i++) {
        if (result->problems[i] != NULL)
            view->heading->problems[i] = result->problems[i];
    }
    return result;
}

/* Takes the text over. */
static void add_note(struct notes *notes, const char *code, char *text)
{
    notes->items =
        memory_grow(notes->items, &notes->capacity, notes->count + 1, sizeof *notes->items);
    notes->items[notes->count] = (struct note){.code = code};
    notes->items[notes->count++].text = text;
}

static void collect_notes(struct rss_view *view, const struct profile_process *process)
{
    const struct residency *residency = view->residency;
    uint64_t before = residency->earlier_total, after = residency->total;

    if ((before > after ? before - after : after - before) > after / NOTED_DRIFT_SHARE) {
        add_note(&view->notes, "rss_moved",
                 memory_format("RSS went from %s to %s while it was read; what came or went "
                               "meanwhile may be unexplained",
                               scale_format(before, view->options->scale).text,
                               scale_format(after, view->options->scale).text));
    }
    if (process->sample_bytes != 0) {
        add_note(&view->notes, "heap_unexplained",
                 memory_format("only the sampled blocks count as live heap here; the others cannot "
                               "be told from free heap, so both are unexplained; `nmt summary` "
                               "estimates the live heap"));
    } else if (residency->heap_is_blind) {
        add_note(&view->notes, "heap_unexplained",
                 memory_format("free heap cannot be told from the blocks that are not seen, so "
                               "both are unexplained"));
    } else if (process->events[LEDGER_UNTRACKED_BLOCKS] > 0) {
        add_note(&view->notes, "heap_free_too_high",
                 memory_format("dropped blocks that are still live count as free heap"));
    }
}

void rss_report_write(FILE *out, const struct profile *profile, const struct residency *residency,
                      const struct report_options *options)
{
    bool is_text = options->format == REPORT_TEXT;
    struct profile pins = list_pins(profile, residency);
    struct profile mappings = list_mappings(profile, residency);
    struct rss_view view = {.residency = residency, .options = options, .top = options->top};

    if (view.top == 0)
        view.top = is_text ? TEXT_TOP : SIZE_MAX;
    view.heading = report_view(profile, &(struct report_options){.kind = REPORT_SUMMARY});
    view.pins = view_list(&view, &pins, residency->total / LISTED_PIN_SHARE);
    view.mappings = view_list(&view, &mappings, 0);
    collect_notes(&view, &profile->processes[0]);
    (is_text ? rss_text_write : rss_json_write)(out, &view);
    notes_free(&view.notes);
    view_free(view.mappings);
    view_free(view.pins);
    view_free(view.heading);
    free(mappings.sites);
    free(pins.sites);
}
