#include "query/view_sites.h"

#include <stdlib.h>
#include <string.h>

#include "base/change.h"
#include "base/memory.h"
#include "profile/amount.h"
#include "profile/module_hash.h"
#include "query/category.h"
#include "query/identity.h"

/* A hash for each location, and 0 for nameless generated code. The caller frees them. */
static uint64_t *hash_locations(const struct profile *profile)
{
    uint64_t *modules = memory_allocate(profile->module_count, sizeof *modules);
    uint64_t *hashes = memory_allocate(profile->location_count, sizeof *hashes);

    for (size_t i = 0; i < profile->module_count; i++)
        modules[i] = hash_module(&profile->modules[i], profile->modules[i].path);
    for (size_t i = 0; i < profile->location_count; i++) {
        const struct profile_location *place = &profile->locations[i];

        if (place->module != PROFILE_NONE)
            hashes[i] =
                hash_number(hash_number(modules[place->module], place->offset), place->exact) | 1;
        else if (place->frame_count > 0 && place->frames[0].function != NULL)
            hashes[i] = hash_number(0, place->offset) | 1;
    }
    free(modules);
    return hashes;
}

/* Sets the site's key and id. Each run of nameless generated frames becomes one marker. */
static void take_stack(struct view *view, struct view_site *site, const struct profile_site *source,
                       struct focus_start start, const uint64_t *hashes)
{
    uint32_t visible[LEDGER_MAX_DEPTH];
    uint32_t count = 0;
    bool changed = start.location > 0;
    bool is_arena = category_is_arena(view->stacks, source);

    site->part = usage_part_of(source->kind, is_arena);
    site->kind = source->kind;
    site->end = source->end;
    site->first_call = start.call;
    site->id =
        hash_number(hash_number(hash_text(start.call, site->category), site->kind), is_arena);
    site->id = hash_number(site->id, site->end);
    for (size_t i = start.location; i < source->location_count; i++) {
        uint32_t location = source->locations[i];
        uint64_t hash = hashes[location];

        if (hash == 0) {
            changed = true;
            location = FRAME_CACHE_GENERATED;
            if (count > 0 && visible[count - 1] == location)
                continue;
        }
        visible[count++] = location;
        site->id = hash_number(site->id, hash);
    }
    site->location_count = count;
    site->locations =
        changed ? arena_copy(&view->arena, visible, count * sizeof *visible) : source->locations;
}

/* Has the id, so that sorting seldom needs to look at a site. */
struct handle {
    uint64_t id;
    struct view_site *site;
};

static int compare_keys(const void *left, const void *right)
{
    const struct handle *one = left, *other = right;
    const struct view_site *a = one->site, *b = other->site;

    if (one->id != other->id)
        return one->id < other->id ? -1 : 1;
    if (a->location_count != b->location_count)
        return a->location_count < b->location_count ? -1 : 1;
    if (a->location_count == 0)
        return 0;
    return memcmp(a->locations, b->locations, a->location_count * sizeof *a->locations);
}

/* No sum of sites overflows, because the profile's total did not. */
static void merge_sites(struct view *view)
{
    struct handle *handles = memory_allocate(view->site_count, sizeof *handles);
    size_t kept = 0;

    for (size_t i = 0; i < view->site_count; i++)
        handles[i] = (struct handle){view->sites[i].id, &view->sites[i]};
    qsort(handles, view->site_count, sizeof *handles, compare_keys);
    for (size_t i = 1, first = 0; i < view->site_count; i++) {
        if (compare_keys(&handles[first], &handles[i]) != 0) {
            first = i;
            continue;
        }
        amount_add_figures(&handles[first].site->figures, &handles[i].site->figures);
        handles[i].site->category = NULL;
    }
    free(handles);
    for (size_t i = 0; i < view->site_count; i++) {
        if (view->sites[i].category != NULL)
            view->sites[kept++] = view->sites[i];
    }
    view->site_count = kept;
}

void view_sites_by_address(struct view *view)
{
    const struct profile *profile = view->profile;
    uint64_t *hashes = hash_locations(profile);
    size_t count = profile->site_count + (view->at_peak ? 0 : profile->other_site_count);

    view->stacks = profile;
    view->symbolizer = symbolize_open(profile);
    view->sites = memory_allocate(count, sizeof *view->sites);

    struct focus_judge *judge = focus_open(&view->focus, profile, view->symbolizer);

    for (size_t i = 0; i < count; i++) {
        const struct profile_site *source = profile_any_site(profile, i);

        if (!focus_accepts(judge, source))
            continue;

        struct view_site *site = &view->sites[view->site_count++];

        site->category = focus_category_of(judge, source);
        site->figures = source->figures;
        take_stack(view, site, source, focus_start_of(judge, source), hashes);
        if (i >= profile->site_count)
            view->other_site_ids[i - profile->site_count] = site->id;
    }
    focus_close(judge);
    free(hashes);
    merge_sites(view);
}

/* What is gathered of one site from its stacks. */
struct gathered {
    struct profile_figures figures, before;
    uint32_t held_now, held_before; /* stacks that hold something */
    uint32_t example;
    bool has_example;
};

struct tallies {
    struct identity_tally now, before;
};

static struct profile_figures stack_figures(const struct identity_tally *tally, size_t stack)
{
    return stack < tally->stack_count ? tally->stacks[stack] : (struct profile_figures){0};
}

/* What mappings allocated in all is not kept. */
static bool is_in_use(const struct profile_figures *figures)
{
    return figures->allocated.blocks > 0 || figures->live.blocks > 0;
}

/* A site shows the stack that changed most. The target's come first, since their lines are those of
 * the current source. */
static bool is_better_example(const struct tallies *tallies, size_t stack, size_t other)
{
    struct profile_figures now[] = {stack_figures(&tallies->now, stack),
                                    stack_figures(&tallies->now, other)};
    uint64_t before[] = {stack_figures(&tallies->before, stack).live.bytes,
                         stack_figures(&tallies->before, other).live.bytes};

    if (is_in_use(&now[0]) != is_in_use(&now[1]))
        return is_in_use(&now[0]);
    return change_between(before[0], now[0].live.bytes).size >
           change_between(before[1], now[1].live.bytes).size;
}

static void gather(struct gathered *site, const struct tallies *tallies, uint32_t stack)
{
    struct profile_figures now = stack_figures(&tallies->now, stack);
    struct profile_figures before = stack_figures(&tallies->before, stack);

    amount_add_figures(&site->figures, &now);
    amount_add_figures(&site->before, &before);
    site->held_now += now.live.blocks > 0;
    site->held_before += before.live.blocks > 0;
    if (!site->has_example || is_better_example(tallies, stack, site->example))
        site->example = stack;
    site->has_example = true;
}

static void take_gathered(struct view *view, size_t number, const struct gathered *gathered,
                          const uint64_t *hashes)
{
    struct view_site *site = &view->sites[view->site_count++];
    struct profile_site stack = identity_catalog(view->identity)->stacks[gathered->example];
    struct focus_start start = identity_stack(view->identity, gathered->example)->start;

    if (view->focus.group == FOCUS_BY_STACK) {
        site->stack_count =
            gathered->held_now > gathered->held_before ? gathered->held_now : gathered->held_before;
    } else {
        bool has_function = view->focus.group == FOCUS_BY_FUNCTION && stack.location_count > 0;

        stack.location_count = start.location + has_function;
        stack.end = LEDGER_END_COMPLETE;
    }
    site->category = identity_site(view->identity, number)->category;
    site->figures = gathered->figures;
    site->before = gathered->before;
    take_stack(view, site, &stack, start, hashes);
    site->id = identity_site(view->identity, number)->id;
}

static struct identity_tally count_profile(struct view *view, const struct profile *profile)
{
    return view->at_peak ? identity_count(view->identity, profile)
                         : identity_count_all(view->identity, profile);
}

static void find_other_site_ids(struct view *view, const struct identity_tally *tally)
{
    const struct profile *profile = view->profile;

    for (size_t i = 0; i < profile->other_site_count && !view->at_peak; i++) {
        uint32_t stack = tally->stack_by_site[profile->site_count + i];
        uint32_t number = identity_stack(view->identity, stack)->site;

        if (number != PROFILE_NONE)
            view->other_site_ids[i] = identity_site(view->identity, number)->id;
    }
}

static struct tallies count_profiles(struct view *view)
{
    struct tallies tallies = {0};
    uint32_t depth =
        view->base != NULL ? identity_common_depth(view->base, view->profile) : LEDGER_MAX_DEPTH;

    view->identity = identity_open(&view->focus, depth);
    tallies.now = count_profile(view, view->profile);
    find_other_site_ids(view, &tallies.now);
    if (view->base != NULL) {
        tallies.before = count_profile(view, view->base);
        identity_find_covers(view->identity);
    }
    return tallies;
}

void view_sites_by_name(struct view *view)
{
    struct tallies tallies = count_profiles(view);
    size_t count = identity_site_count(view->identity);
    struct gathered *gathered = memory_allocate(count, sizeof *gathered);

    view->stacks = identity_profile(view->identity);
    view->symbolizer = symbolize_open(view->stacks);
    view->sites = memory_allocate(count, sizeof *view->sites);
    for (uint32_t stack = 0; stack < identity_catalog(view->identity)->count; stack++) {
        uint32_t number = identity_stack(view->identity, stack)->site;

        if (number != PROFILE_NONE)
            gather(&gathered[identity_site(view->identity, number)->truncated_prefix], &tallies,
                   stack);
    }

    uint64_t *hashes = hash_locations(view->stacks);

    for (size_t number = 0; number < count; number++) {
        if (gathered[number].has_example)
            take_gathered(view, number, &gathered[number], hashes);
    }
    free(hashes);
    free(gathered);
    identity_tally_free(&tallies.now);
    identity_tally_free(&tallies.before);
}
