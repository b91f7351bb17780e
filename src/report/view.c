#include "report/view.h"

#include <stdlib.h>
#include <string.h>

#include "profile/amount.h"
#include "profile/memory.h"
#include "report/change.h"
#include "report/identity.h"
#include "report/view_sites.h"

static uint64_t measure(const struct profile_figures *figures, enum view_order order)
{
    switch (order) {
    case VIEW_BY_BLOCKS:
        return figures->live.blocks;
    case VIEW_BY_ALLOCATED:
        return figures->allocated.bytes;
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

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct view_site *a = left, *b = right;
    const struct view *view = context;
    int order = compare_figures(&a->figures, &a->before, &b->figures, &b->before, view->order);

    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

static int compare_categories(const void *left, const void *right, void *context)
{
    const struct view_category *a = left, *b = right;
    const struct view *view = context;
    int order = compare_figures(&a->figures, &a->before, &b->figures, &b->before, view->order);

    return order != 0 ? order : strcmp(a->name, b->name);
}

static void sum_sites(struct view *view)
{
    for (struct view_site *site = view->sites; site < view->sites + view->site_count; site++) {
        if (view->at_peak) {
            site->figures.live = site->figures.at_peak;
            site->before.live = site->before.at_peak;
        }
        amount_add_figures(&view->total, &site->figures);
        amount_add_figures(&view->before, &site->before);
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
        amount_add_figures(&entry->category.figures, &site->figures);
        amount_add_figures(&entry->category.before, &site->before);
    }
    view->categories = memory_allocate(HASH_COUNT(table), sizeof *view->categories);
    for (entry = table; entry != NULL; entry = entry->hh.next)
        view->categories[view->category_count++] = entry->category;
    HASH_CLEAR(hh, table);
    qsort_r(view->categories, view->category_count, sizeof *view->categories, compare_categories,
            view);
}

static bool is_listed(const struct view *view, const struct view_options *options,
                      const struct view_site *site)
{
    bool by_allocated = view->order == VIEW_BY_ALLOCATED;
    struct profile_amount now = by_allocated ? site->figures.allocated : site->figures.live;
    struct profile_amount before = by_allocated ? site->before.allocated : site->before.live;

    if (view->listed_count >= options->max_sites)
        return false;
    if (options->live_only && amount_is_zero(amount_less(now, before)))
        return false;
    return view->listed_count < options->small_from_rank ||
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

static void list_sites(struct view *view, const struct view_options *options)
{
    size_t module_count = view->stacks->module_count, unlisted_count = 0;
    struct view_site *unlisted = memory_allocate(view->site_count, sizeof *unlisted);

    view->problems = arena_allocate(&view->arena, module_count * sizeof *view->problems);
    for (size_t i = 0; i < view->site_count; i++) {
        struct view_site site = view->sites[i];

        if (is_listed(view, options, &site)) {
            resolve_site(view, &site, options->max_frames);
            view->sites[view->listed_count++] = site;
        } else {
            unlisted[unlisted_count++] = site;
        }
    }
    memcpy(view->sites + view->listed_count, unlisted, unlisted_count * sizeof *unlisted);
    free(unlisted);
    for (uint32_t i = 0; i < module_count; i++) {
        const char *reason = view->problems[i] != NULL ? naming_problem(view->naming, i) : NULL;

        if (reason != NULL)
            view->problems[i] = reason;
    }
}

struct view *view_create(const struct profile *profile, const struct view_options *options)
{
    struct view *view = memory_allocate(1, sizeof *view);

    view->profile = profile;
    view->base = options->base;
    view->at_peak = options->at_peak;
    view->focus = options->focus;
    view->order = options->order;
    if (view->base != NULL || view->focus.group != FOCUS_BY_STACK)
        view_sites_by_name(view);
    else
        view_sites_by_address(view);
    view->cache =
        frame_cache_open(view->stacks, view->naming, options->format_frame, options->uncached);
    sum_sites(view);
    qsort_r(view->sites, view->site_count, sizeof *view->sites, compare_sites, view);
    sum_categories(view);
    list_sites(view, options);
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
