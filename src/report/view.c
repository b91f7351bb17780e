#include "report/view.h"

#include <stdlib.h>
#include <string.h>

#include "profile/amount.h"
#include "profile/estimate.h"
#include "profile/memory.h"
#include "report/change.h"
#include "report/identity.h"
#include "report/progress.h"
#include "report/view_map.h"
#include "report/view_sites.h"

enum list { HEAP, MAPPINGS, ARENA_BLOCKS };

static enum list list_of(const struct view_site *site)
{
    if (site->kind == LEDGER_KIND_HEAP)
        return HEAP;
    return site->kind == LEDGER_KIND_ARENA_BLOCK ? ARENA_BLOCKS : MAPPINGS;
}

static uint64_t measure(const struct profile_figures *figures, enum view_order order)
{
    switch (order) {
    case VIEW_BY_BLOCKS:
        return figures->live.blocks;
    case VIEW_BY_ALLOCATED:
        return figures->allocated.bytes;
    case VIEW_BY_LOST:
        return amount_all_lost(figures).bytes;
    default:
        return figures->live.bytes;
    }
}

/* Outside a diff, what was before is zero. */
static int compare_figures(const struct profile_figures *a, const struct profile_figures *a_before,
                           const struct profile_figures *b, const struct profile_figures *b_before,
                           enum view_order order)
{
    const uint64_t keys[][4] = {
        {measure(a_before, order), measure(a, order), measure(b_before, order), measure(b, order)},
        {a_before->live.bytes, a->live.bytes, b_before->live.bytes, b->live.bytes},
        {a_before->live.blocks, a->live.blocks, b_before->live.blocks, b->live.blocks},
        {0, a->live.bytes, 0, b->live.bytes},
        {0, a->allocated.bytes, 0, b->allocated.bytes},
        {0, a->allocated.blocks, 0, b->allocated.blocks},
    };
    int result = 0;

    for (size_t i = 0; i < sizeof keys / sizeof *keys && result == 0; i++) {
        result = change_order(change_between(keys[i][0], keys[i][1]),
                              change_between(keys[i][2], keys[i][3]));
    }
    return result;
}

/* For figures that have mappings: what is committed weighs more than what is reserved. */
static int compare_mapped(const struct profile_figures *a, const struct profile_figures *a_before,
                          const struct profile_figures *b, const struct profile_figures *b_before,
                          enum view_order order)
{
    int result = change_order(change_between(a_before->committed_bytes, a->committed_bytes),
                              change_between(b_before->committed_bytes, b->committed_bytes));

    return order == VIEW_BY_LIVE && result != 0 ? result
                                                : compare_figures(a, a_before, b, b_before, order);
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct view_site *a = left, *b = right;
    const struct view *view = context;

    if (list_of(a) != list_of(b))
        return list_of(a) < list_of(b) ? -1 : 1;

    int order = (list_of(a) == MAPPINGS ? compare_mapped : compare_figures)(
        &a->figures, &a->before, &b->figures, &b->before, view->order);

    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

static int compare_categories(const void *left, const void *right, void *context)
{
    const struct view_category *a = left, *b = right;
    const struct view *view = context;
    struct profile_figures sums[] = {usage_sum(&a->usage), usage_sum(&a->usage_before),
                                     usage_sum(&b->usage), usage_sum(&b->usage_before)};
    int order = compare_mapped(&sums[0], &sums[1], &sums[2], &sums[3], view->order);

    return order != 0 ? order : strcmp(a->name, b->name);
}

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
    qsort_r(view->categories, view->category_count, sizeof *view->categories, compare_categories,
            view);
}

/* `rank` is how many of its list are listed before it. */
static bool is_listed(const struct view *view, const struct view_options *options,
                      const struct view_site *site, size_t rank)
{
    bool by_allocated = view->order == VIEW_BY_ALLOCATED && list_of(site) != MAPPINGS;
    struct profile_amount now = by_allocated ? site->figures.allocated : site->figures.live;
    struct profile_amount before = by_allocated ? site->before.allocated : site->before.live;
    uint64_t committed =
        change_between(site->before.committed_bytes, site->figures.committed_bytes).size;

    if (rank >= options->max_sites)
        return false;
    if (view->order == VIEW_BY_LOST)
        now = amount_all_lost(&site->figures);
    if (view->order == VIEW_BY_LOST && list_of(site) != HEAP)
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
                                  struct view_list *rest, enum list which)
{
    struct view_list list = {.sites = rest->sites};
    struct view_site *unlisted = memory_allocate(rest->count, sizeof *unlisted);
    size_t unlisted_count = 0;

    for (; list.count < rest->count && list_of(&list.sites[list.count]) == which; list.count++) {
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

    struct view_list heap = take_list(view, options, &rest, HEAP);

    view->site_count = heap.count;
    view->listed_count = heap.listed_count;
    view->mappings = take_list(view, options, &rest, MAPPINGS);
    view->arena_blocks = take_list(view, options, &rest, ARENA_BLOCKS);
    for (uint32_t i = 0; i < module_count; i++) {
        const char *reason = view->problems[i] != NULL ? naming_problem(view->naming, i) : NULL;

        if (reason != NULL)
            view->problems[i] = reason;
    }
}

static void count_suppressed(struct view *view, const struct profile *profile)
{
    struct naming *naming = profile == view->stacks ? view->naming : naming_open(profile);
    struct focus_judge *judge = focus_open(&view->focus, profile, naming);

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
    if (naming != view->naming)
        naming_close(naming);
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
        frame_cache_open(view->stacks, view->naming, options->format_frame, options->uncached);
    sum_sites(view);
    qsort_r(view->sites, view->site_count, sizeof *view->sites, compare_sites, view);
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
    naming_close(view->naming);
    if (view->identity != NULL)
        identity_close(view->identity);
    arena_free(&view->arena);
    free(view->categories);
    free(view->sites);
    free(view);
}
