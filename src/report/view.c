#include "report/view.h"

#include <stdlib.h>
#include <string.h>

#include "profile/amount.h"
#include "profile/memory.h"
#include "report/category.h"

/* The finalizer of SplitMix64. Site ids are made of it, so users would notice a change. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

static uint64_t hash_module(const struct profile_module *module)
{
    uint64_t hash = mix(mix(0, module->file_size), module->file_mtime_ns);

    for (const char *byte = module->path; *byte != '\0'; byte++)
        hash = mix(hash, (unsigned char)*byte);
    for (size_t i = 0; i < module->build_id_size; i++)
        hash = mix(hash, module->build_id[i]);
    return hash;
}

/* A hash for each location, and 0 for nameless generated code. The caller frees them. */
static uint64_t *hash_locations(const struct profile *profile)
{
    uint64_t *modules = memory_allocate(profile->module_count, sizeof *modules);
    uint64_t *hashes = memory_allocate(profile->location_count, sizeof *hashes);

    for (size_t i = 0; i < profile->module_count; i++)
        modules[i] = hash_module(&profile->modules[i]);
    for (size_t i = 0; i < profile->location_count; i++) {
        const struct profile_location *place = &profile->locations[i];

        if (place->module != PROFILE_NONE)
            hashes[i] = mix(mix(modules[place->module], place->offset), place->exact) | 1;
        else if (place->frame_count > 0 && place->frames[0].function != NULL)
            hashes[i] = mix(0, place->offset) | 1;
    }
    free(modules);
    return hashes;
}

/* Sets the site's locations and id. Each run of nameless generated frames becomes one marker. */
static void take_stack(struct view *view, struct view_site *site, const struct profile_site *source,
                       const uint64_t *hashes)
{
    uint32_t visible[LEDGER_MAX_DEPTH];
    uint32_t count = 0;
    bool changed = false;

    site->id = mix(mix(mix(0, site->kind), site->tag), site->end);
    for (size_t i = 0; i < source->location_count; i++) {
        uint32_t location = source->locations[i];
        uint64_t hash = hashes[location];

        if (hash == 0) {
            changed = true;
            location = FRAME_CACHE_GENERATED;
            if (count > 0 && visible[count - 1] == location)
                continue;
        }
        visible[count++] = location;
        site->id = mix(site->id, hash);
    }
    site->location_count = count;
    site->locations =
        changed ? arena_copy(&view->arena, visible, count * sizeof *visible) : source->locations;
}

static struct profile_figures shown_figures(const struct view *view, struct profile_figures figures)
{
    if (view->at_peak)
        figures.live = figures.at_peak;
    return figures;
}

static void take_sites(struct view *view)
{
    const struct profile *profile = view->profile;
    uint64_t *hashes = hash_locations(profile);

    view->site_count = profile->site_count;
    view->sites = memory_allocate(view->site_count, sizeof *view->sites);
    for (size_t i = 0; i < view->site_count; i++) {
        const struct profile_site *source = &profile->sites[i];

        view->sites[i] = (struct view_site){
            .category = category_of(profile, source),
            .figures = shown_figures(view, source->figures),
            .tag = source->tag,
            .kind = source->kind,
            .end = source->end,
        };
        take_stack(view, &view->sites[i], source, hashes);
    }
    free(hashes);
}

static int first_difference(const uint64_t (*pairs)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    }
    return 0;
}

static int compare_keys(const void *left, const void *right)
{
    const struct view_site *a = left, *b = right;
    const uint64_t pairs[][2] = {
        {a->id, b->id},
        {a->kind, b->kind},
        {a->tag, b->tag},
        {a->end, b->end},
        {a->location_count, b->location_count},
    };
    int order = first_difference(pairs, sizeof pairs / sizeof *pairs);

    if (order != 0 || a->location_count == 0)
        return order;
    return memcmp(a->locations, b->locations, a->location_count * sizeof *a->locations);
}

static int compare_figures(const struct profile_figures *a, const struct profile_figures *b)
{
    const uint64_t pairs[][2] = {
        {b->live.bytes, a->live.bytes},
        {b->live.blocks, a->live.blocks},
        {b->allocated.bytes, a->allocated.bytes},
        {b->allocated.blocks, a->allocated.blocks},
    };

    return first_difference(pairs, sizeof pairs / sizeof *pairs);
}

static int compare_sites(const void *left, const void *right)
{
    const struct view_site *a = left, *b = right;
    int order = compare_figures(&a->figures, &b->figures);

    return order != 0 ? order : compare_keys(a, b);
}

static int compare_categories(const void *left, const void *right)
{
    const struct view_category *a = left, *b = right;
    int order = compare_figures(&a->figures, &b->figures);

    return order != 0 ? order : strcmp(a->name, b->name);
}

/* No sum of sites overflows, because the profile's total did not. */
static void merge_sites(struct view *view)
{
    size_t kept = 0;

    qsort(view->sites, view->site_count, sizeof *view->sites, compare_keys);
    for (size_t i = 0; i < view->site_count; i++) {
        if (kept > 0 && compare_keys(&view->sites[kept - 1], &view->sites[i]) == 0)
            amount_add_figures(&view->sites[kept - 1].figures, &view->sites[i].figures);
        else
            view->sites[kept++] = view->sites[i];
    }
    view->site_count = kept;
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
    }
    view->categories = memory_allocate(HASH_COUNT(table), sizeof *view->categories);
    for (entry = table; entry != NULL; entry = entry->hh.next)
        view->categories[view->category_count++] = entry->category;
    HASH_CLEAR(hh, table);
    qsort(view->categories, view->category_count, sizeof *view->categories, compare_categories);
}

static bool is_listed(const struct view *view, const struct view_options *options, size_t rank)
{
    if (rank >= view->site_count || rank >= options->max_sites)
        return false;

    struct profile_amount live = view->sites[rank].figures.live;

    if (options->live_only && live.blocks == 0)
        return false;
    return rank < options->small_from_rank || live.bytes >= options->small_bytes;
}

static bool lacks_a_name(const struct cached_frame *frame)
{
    for (size_t i = 0; i < frame->call_count; i++) {
        if (frame->calls[i].function == NULL)
            return true;
    }
    return false;
}

static void resolve_site(struct view *view, struct view_site *site, size_t max_frames)
{
    site->frame_count = site->location_count < max_frames ? site->location_count : max_frames;
    site->frames =
        arena_allocate(&view->arena, site->frame_count * sizeof(const struct cached_frame *));
    for (size_t i = 0; i < site->frame_count; i++) {
        const struct cached_frame *frame = frame_cache_get(view->cache, site->locations[i]);

        site->frames[i] = frame;
        if (frame->module != NULL && lacks_a_name(frame))
            view->problems[frame->module - view->profile->modules] = "has frames with no name";
    }
}

static void list_sites(struct view *view, const struct view_options *options)
{
    size_t module_count = view->profile->module_count;

    view->problems = arena_allocate(&view->arena, module_count * sizeof *view->problems);
    while (is_listed(view, options, view->listed_count))
        resolve_site(view, &view->sites[view->listed_count++], options->max_frames);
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
    view->at_peak = options->at_peak;
    view->total = shown_figures(view, profile->total);
    view->naming = naming_open(profile);
    view->cache = frame_cache_open(profile, view->naming, options->format_frame, options->uncached);
    take_sites(view);
    merge_sites(view);
    qsort(view->sites, view->site_count, sizeof *view->sites, compare_sites);
    sum_categories(view);
    list_sites(view, options);
    return view;
}

void view_free(struct view *view)
{
    frame_cache_close(view->cache);
    naming_close(view->naming);
    arena_free(&view->arena);
    free(view->categories);
    free(view->sites);
    free(view);
}
