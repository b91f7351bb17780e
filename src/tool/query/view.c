#include "query/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/change.h"
#include "base/memory.h"
#include "base/progress.h"
#include "profile/amount.h"
#include "profile/estimate.h"
#include "query/identity.h"
#include "query/view_map.h"
#include "query/view_sites.h"
#include "query/view_sort.h"

static void sum_sites(struct view *view)
{
    for (struct view_site *site = view->sites; site < view->sites + view->site_count; site++) {
        if (view->at_peak) {
            site->figures.live = site->figures.at_peak;
            site->before.live = site->before.at_peak;
            estimate_set_variances(&site->figures, view->sample_bytes);
            estimate_set_variances(&site->before, view->base_sample_bytes);
        }
        amount_add_figures(&view->usage.parts[site->part], &site->figures);
        amount_add_figures(&view->usage_before.parts[site->part], &site->before);
    }
    view->total = usage_pair(&view->usage, USAGE_MALLOC, USAGE_ARENA_MALLOC);
    view->before = usage_pair(&view->usage_before, USAGE_MALLOC, USAGE_ARENA_MALLOC);
}

static void add_to_category(struct view_category *category, const struct view_site *site)
{
    amount_add_figures(&category->usage.parts[site->part], &site->figures);
    amount_add_figures(&category->usage_before.parts[site->part], &site->before);
    if (site->kind == LEDGER_KIND_HEAP) {
        amount_add_figures(&category->figures, &site->figures);
        amount_add_figures(&category->before, &site->before);
    }
}

static void sum_categories(struct view *view)
{
    struct category_entry {
        struct view_category category;
        UT_hash_handle hh;
    } *table = NULL, *entry;

    for (size_t i = 0; i < view->site_count; i++) {
        const struct view_site *site = &view->sites[i];
        unsigned length = (unsigned)strlen(site->category);

        HASH_FIND(hh, table, site->category, length, entry);
        if (entry == NULL) {
            entry = arena_allocate(&view->arena, sizeof *entry);
            entry->category.name = site->category;
            HASH_ADD_KEYPTR(hh, table, site->category, length, entry);
        }
        add_to_category(&entry->category, site);
    }
    view->categories = memory_allocate(HASH_COUNT(table), sizeof *view->categories);
    for (entry = table; entry != NULL; entry = entry->hh.next)
        view->categories[view->category_count++] = entry->category;
    HASH_CLEAR(hh, table);
    view_sort_categories(view);
}

/* `rank` is how many of its list are listed before it. */
static bool is_listed(const struct view *view, const struct view_options *options,
                      const struct view_site *site, size_t rank)
{
    bool by_allocated =
        view->order == VIEW_BY_ALLOCATED && view_sort_list_of(site) != VIEW_SORT_MAPPINGS;
    struct profile_amount now = by_allocated ? site->figures.allocated : site->figures.live;
    struct profile_amount before = by_allocated ? site->before.allocated : site->before.live;
    uint64_t committed =
        change_between(site->before.committed_bytes, site->figures.committed_bytes).size;

    if (rank >= options->max_sites)
        return false;
    if (view->order == VIEW_BY_LOST)
        now = amount_all_lost(&site->figures);
    if (view->order == VIEW_BY_LOST && view_sort_list_of(site) != VIEW_SORT_HEAP)
        return false;
    if (options->live_only && amount_is_zero(amount_less(now, before)) && committed == 0)
        return false;
    return rank < options->small_from_rank || committed >= options->small_bytes ||
           change_between(before.bytes, now.bytes).size >= options->small_bytes;
}

static bool lacks_a_name(const struct cached_frame *frame)
{
    for (size_t i = 0; i < frame->call_count; i++) {
        if (frame->calls[i].function == NULL)
            return true;
    }
    return false;
}

const struct cached_frame *view_first_frame(const struct view *view, const struct view_site *site)
{
    if (site->location_count == 0)
        return NULL;
    return frame_cache_get_part(view->cache, site->locations[0], site->first_call,
                                view->focus.group == FOCUS_BY_FUNCTION);
}

static void resolve_site(struct view *view, struct view_site *site, size_t max_frames)
{
    site->frame_count = site->location_count < max_frames ? site->location_count : max_frames;
    site->frames =
        arena_allocate(&view->arena, site->frame_count * sizeof(const struct cached_frame *));
    for (size_t i = 0; i < site->frame_count; i++) {
        const struct cached_frame *frame = i == 0
                                               ? view_first_frame(view, site)
                                               : frame_cache_get(view->cache, site->locations[i]);

        site->frames[i] = frame;
        if (frame->module != NULL && lacks_a_name(frame))
            view->problems[frame->module - view->stacks->modules] = "has frames with no name";
    }
}

/* Takes the sorted sites of one list off the start of `rest`, and puts the listed ones first. */
static struct view_list take_list(struct view *view, const struct view_options *options,
                                  struct view_list *rest, enum view_sort_list which)
{
    struct view_list list = {.sites = rest->sites};
    struct view_site *unlisted = memory_allocate(rest->count, sizeof *unlisted);
    size_t unlisted_count = 0;

    for (; list.count < rest->count && view_sort_list_of(&list.sites[list.count]) == which;
         list.count++) {
        struct view_site site = list.sites[list.count];

        if (is_listed(view, options, &site, list.listed_count)) {
            resolve_site(view, &site, options->max_frames);
            list.sites[list.listed_count++] = site;
        } else {
            unlisted[unlisted_count++] = site;
        }
    }
    memcpy(list.sites + list.listed_count, unlisted, unlisted_count * sizeof *unlisted);
    free(unlisted);
    rest->sites += list.count;
    rest->count -= list.count;
    return list;
}

static void list_sites(struct view *view, const struct view_options *options)
{
    size_t module_count = view->stacks->module_count;
    struct view_list rest = {.sites = view->sites, .count = view->site_count};

    view->problems = arena_allocate(&view->arena, module_count * sizeof *view->problems);

    struct view_list heap = take_list(view, options, &rest, VIEW_SORT_HEAP);

    view->site_count = heap.count;
    view->listed_count = heap.listed_count;
    view->mappings = take_list(view, options, &rest, VIEW_SORT_MAPPINGS);
    view->arena_blocks = take_list(view, options, &rest, VIEW_SORT_ARENA_BLOCKS);
    for (uint32_t i = 0; i < module_count; i++) {
        const char *reason =
            view->problems[i] != NULL ? symbolize_problem(view->symbolizer, i) : NULL;

        if (reason != NULL)
            view->problems[i] = reason;
    }
}

static void count_suppressed(struct view *view, const struct profile *profile)
{
    struct symbolizer *symbolizer =
        profile == view->stacks ? view->symbolizer : symbolize_open(profile);
    struct focus_judge *judge = focus_open(&view->focus, profile, symbolizer);

    for (size_t i = 0; i < profile->site_count + profile->other_site_count; i++) {
        const struct profile_site *site = profile_any_site(profile, i);
        struct profile_figures figures = site->figures;

        if (view->at_peak)
            figures.live = figures.at_peak;
        if ((view->order == VIEW_BY_LOST ? amount_all_lost(&figures) : figures.live).blocks == 0)
            continue;

        size_t rule = focus_suppression_of(judge, site);

        if (rule == view->focus.suppressions.count)
            continue;
        view->suppressed[rule].stack_count++;
        if (profile == view->profile && site->kind == LEDGER_KIND_HEAP)
            amount_add_figures(&view->suppressed[rule].heap, &figures);
    }
    focus_close(judge);
    if (symbolizer != view->symbolizer)
        symbolize_close(symbolizer);
}

struct view *view_create(const struct profile *profile, const struct view_options *options)
{
    struct view *view = memory_allocate(1, sizeof *view);

    progress_begin();
    view->profile = profile;
    view->base = options->base;
    view->sample_bytes = estimate_rate_of(profile);
    view->base_sample_bytes = estimate_rate_of(options->base);
    view->at_peak = options->at_peak;
    view->focus = options->focus;
    view->order = options->order;
    view->has_stacks = identity_common_depth(profile, view->base != NULL ? view->base : profile) !=
                       IDENTITY_NO_STACKS;
    if (!view->has_stacks)
        view->focus.group = FOCUS_BY_LIBRARY;
    view->other_site_ids =
        arena_allocate(&view->arena, profile->other_site_count * sizeof *view->other_site_ids);
    if (options->by_name || view->base != NULL || view->focus.group != FOCUS_BY_STACK)
        view_sites_by_name(view);
    else
        view_sites_by_address(view);
    view->cache =
        frame_cache_open(view->stacks, view->symbolizer, options->format_frame, options->uncached);
    sum_sites(view);
    view_sort_sites(view);
    sum_categories(view);
    list_sites(view, options);

    size_t rules = view->focus.suppressions.count;

    view->suppressed = arena_allocate(&view->arena, rules * sizeof *view->suppressed);
    if (rules > 0)
        count_suppressed(view, profile);
    if (rules > 0 && view->base != NULL)
        count_suppressed(view, view->base);
    if (options->with_map && view->base == NULL && !view->at_peak)
        view_map_build(view, view->focus.filter.count == 0 && rules == 0 &&
                                 options->max_sites == SIZE_MAX);
    progress_end();
    return view;
}

void view_free(struct view *view)
{
    frame_cache_close(view->cache);
    symbolize_close(view->symbolizer);
    if (view->identity != NULL)
        identity_close(view->identity);
    arena_free(&view->arena);
    free(view->categories);
    free(view->sites);
    free(view);
}
