#include "query/identity.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/amount.h"
#include "profile/module_hash.h"
#include "query/catalog.h"
#include "query/category.h"

/* A key is a 64-bit hash, extended call by call. Among a million sites, the chance that any two
 * share one is 3 in 10^8. */
struct entry {
    UT_hash_handle hh;
    struct identity_site site;
    uint32_t number;
    bool is_cut; /* the depth ended one of its stacks */
};

struct identity {
    enum focus_group group;
    uint32_t depth;
    struct catalog catalog;
    struct focus_judge *judge;
    struct arena arena;

    struct entry *by_id, **sites;
    size_t site_count, site_capacity;
    struct identity_stack *stacks;
    size_t stack_count, stack_capacity;
    const uint64_t **calls; /* for each location, a hash of each call */
    size_t location_count, location_capacity;
};

/* Goes through the visible calls of a stack, and has the key of those passed so far. */
struct walk {
    const struct identity *identity;
    const uint32_t *location, *end;
    uint32_t call;
    uint64_t key, last_call;
    const char *category;
};

/* Stands for any generated code that has no name. */
enum { GENERATED_CALL = 1 };

uint32_t identity_depth_of(const struct profile *profile)
{
    uint32_t least = LEDGER_MAX_DEPTH;

    for (size_t i = 0; i < profile->process_count; i++) {
        uint32_t depth = profile->processes[i].depth;

        if (profile->processes[i].flags & LEDGER_SUMMARY)
            return IDENTITY_NO_STACKS;
        if (depth != 0 && depth < least)
            least = depth;
    }
    return least;
}

uint32_t identity_common_depth(const struct profile *one, const struct profile *other)
{
    return MIN(identity_depth_of(one), identity_depth_of(other));
}

struct identity *identity_open(const struct focus *focus, uint32_t depth)
{
    struct identity *identity = memory_allocate(1, sizeof *identity);

    identity->group = depth == IDENTITY_NO_STACKS ? FOCUS_BY_LIBRARY : focus->group;
    /* The frame that decides a category may lie at any depth. */
    identity->depth = depth == IDENTITY_NO_STACKS ? LEDGER_MAX_DEPTH : depth;
    catalog_open(&identity->catalog);
    identity->judge = focus_open(focus, identity->catalog.profile, identity->catalog.symbolizer);
    return identity;
}

void identity_close(struct identity *identity)
{
    HASH_CLEAR(hh, identity->by_id);
    focus_close(identity->judge);
    catalog_close(&identity->catalog);
    arena_free(&identity->arena);
    free((void *)identity->sites);
    free(identity->stacks);
    free((void *)identity->calls);
    free(identity);
}

enum focus_group identity_group(const struct identity *identity)
{
    return identity->group;
}

static uint64_t hash_call(const struct profile *profile, const struct profile_location *place,
                          const char *function)
{
    if (place->module == PROFILE_NONE)
        return function != NULL ? hash_text(0, function) : GENERATED_CALL;

    const struct profile_module *module = &profile->modules[place->module];
    const char *name = basename(module->path);

    if (function == NULL)
        return hash_number(hash_module(module, name), place->offset);
    return hash_text(hash_number(hash_text(0, name), 0), function);
}

static void hash_new_locations(struct identity *identity)
{
    const struct profile *profile = identity->catalog.profile;

    identity->calls =
        (const uint64_t **)memory_grow((void *)identity->calls, &identity->location_capacity,
                                       profile->location_count, sizeof *identity->calls);
    for (; identity->location_count < profile->location_count; identity->location_count++) {
        const struct profile_location *place = &profile->locations[identity->location_count];
        uint64_t *calls = arena_allocate(&identity->arena, place->frame_count * sizeof *calls);

        for (size_t i = 0; i < place->frame_count; i++)
            calls[i] = hash_call(profile, place, place->frames[i].function);
        identity->calls[identity->location_count] = calls;
    }
}

static bool is_in_libc(const struct profile *profile, uint32_t location)
{
    uint32_t module = profile->locations[location].module;

    return module != PROFILE_NONE && category_is_libc(basename(profile->modules[module].path));
}

/* How many locations lie inside the code that starts a program or a thread. That code is in every
 * stack and often has no names, so with it no site would match under another build of libc. */
static uint32_t count_own_locations(const struct profile *profile, const struct profile_site *stack,
                                    uint32_t hidden)
{
    uint32_t count = stack->location_count;

    /* The outermost frame is the program's _start, which calls libc. */
    if (stack->end == LEDGER_END_COMPLETE && count > 1 &&
        is_in_libc(profile, stack->locations[count - 2]))
        count--;
    while (count > hidden && is_in_libc(profile, stack->locations[count - 1]))
        count--;
    return count > hidden ? count : stack->location_count;
}

static struct walk walk_begin(const struct identity *identity, size_t index)
{
    const struct profile *profile = identity->catalog.profile;
    const struct profile_site *stack = &identity->catalog.stacks[index];
    struct focus_start start = identity->stacks[index].start;
    struct walk walk = {.identity = identity,
                        .category = focus_category_of(identity->judge, stack)};

    walk.key = hash_number(hash_number(hash_text(0, walk.category), stack->kind),
                           category_is_arena(profile, stack));
    if (stack->location_count > 0 && identity->group != FOCUS_BY_LIBRARY) {
        walk.location = stack->locations + start.location;
        walk.end = stack->locations + count_own_locations(profile, stack, start.location);
        walk.call = start.call;
    }
    return walk;
}

static bool walk_next(struct walk *walk)
{
    const struct identity *identity = walk->identity;

    if (walk->location == walk->end)
        return false;

    uint64_t call = identity->calls[*walk->location][walk->call];

    if (call != GENERATED_CALL || walk->last_call != GENERATED_CALL)
        walk->key = hash_number(walk->key, call);
    walk->last_call = call;
    if (identity->group == FOCUS_BY_FUNCTION) {
        walk->location = walk->end;
    } else if (++walk->call == identity->catalog.profile->locations[*walk->location].frame_count) {
        walk->location++;
        walk->call = 0;
    }
    return true;
}

static struct entry *find_entry(const struct identity *identity, uint64_t key)
{
    struct entry *entry;

    HASH_FIND_BYHASHVALUE(hh, identity->by_id, &key, sizeof key, (unsigned)key, entry);
    return entry;
}

static struct entry *entry_of(struct identity *identity, uint32_t stack)
{
    struct walk walk = walk_begin(identity, stack);

    while (walk_next(&walk))
        continue;

    struct entry *entry = find_entry(identity, walk.key);

    if (entry != NULL)
        return entry;
    entry = arena_allocate(&identity->arena, sizeof *entry);
    entry->number = (uint32_t)identity->site_count;
    entry->site = (struct identity_site){walk.key, walk.category, stack, entry->number};
    HASH_ADD_BYHASHVALUE(hh, identity->by_id, site.id, sizeof walk.key, (unsigned)walk.key, entry);
    identity->sites =
        (struct entry **)memory_grow((void *)identity->sites, &identity->site_capacity,
                                     identity->site_count + 1, sizeof(struct entry *));
    identity->sites[identity->site_count++] = entry;
    return entry;
}

static void place_new_stacks(struct identity *identity)
{
    identity->stacks = memory_grow(identity->stacks, &identity->stack_capacity,
                                   identity->catalog.count, sizeof *identity->stacks);
    for (; identity->stack_count < identity->catalog.count; identity->stack_count++) {
        const struct profile_site *source = &identity->catalog.stacks[identity->stack_count];
        struct identity_stack *stack = &identity->stacks[identity->stack_count];

        *stack = (struct identity_stack){PROFILE_NONE, focus_start_of(identity->judge, source)};
        if (focus_accepts(identity->judge, source)) {
            struct entry *entry = entry_of(identity, (uint32_t)identity->stack_count);

            entry->is_cut |= source->end == LEDGER_END_DEPTH;
            stack->site = entry->number;
        }
    }
}

/* No sum overflows, because the profile's total did not. */
static struct identity_tally count_sites(struct identity *identity, const struct profile *profile,
                                         size_t other_count)
{
    uint32_t *stacks = catalog_add(&identity->catalog, profile, other_count, identity->depth);

    hash_new_locations(identity);
    place_new_stacks(identity);

    struct identity_tally tally = {
        .sites = memory_allocate(identity->site_count, sizeof *tally.sites),
        .stacks = memory_allocate(identity->stack_count, sizeof *tally.stacks),
        .site_count = identity->site_count,
        .stack_count = identity->stack_count,
        .stack_by_site = stacks,
    };

    for (size_t i = 0; i < profile->site_count + other_count; i++)
        amount_add_figures(&tally.stacks[stacks[i]], &profile_any_site(profile, i)->figures);
    for (uint32_t i = 0; i < tally.stack_count; i++) {
        uint32_t number = identity->stacks[i].site;

        if (number == PROFILE_NONE)
            continue;

        struct identity_site *site = &identity->sites[number]->site;

        amount_add_figures(&tally.sites[number], &tally.stacks[i]);
        amount_add_figures(&tally.total, &tally.stacks[i]);
        if (tally.stacks[i].live.bytes > tally.stacks[site->example].live.bytes)
            site->example = i;
    }
    return tally;
}

struct identity_tally identity_count(struct identity *identity, const struct profile *profile)
{
    return count_sites(identity, profile, 0);
}

struct identity_tally identity_count_all(struct identity *identity, const struct profile *profile)
{
    return count_sites(identity, profile, profile->other_site_count);
}

void identity_tally_free(struct identity_tally *tally)
{
    free(tally->sites);
    free(tally->stacks);
    free(tally->stack_by_site);
    *tally = (struct identity_tally){0};
}

size_t identity_site_count(const struct identity *identity)
{
    return identity->site_count;
}

const struct identity_site *identity_site(const struct identity *identity, size_t site)
{
    return &identity->sites[site]->site;
}

const struct identity_stack *identity_stack(const struct identity *identity, size_t stack)
{
    return &identity->stacks[stack];
}

const struct catalog *identity_catalog(const struct identity *identity)
{
    return &identity->catalog;
}

const struct profile *identity_profile(const struct identity *identity)
{
    return identity->catalog.profile;
}

size_t identity_frames(struct identity *identity, size_t site,
                       struct cached_frame frames[LEDGER_MAX_DEPTH])
{
    const struct profile *profile = identity->catalog.profile;
    uint32_t example = identity->sites[site]->site.example;
    const struct profile_site *stack = &identity->catalog.stacks[example];
    struct focus_start start = identity->stacks[example].start;
    size_t count = 0;

    if (identity->group == FOCUS_BY_LIBRARY)
        return 0;
    for (uint32_t i = start.location; i < stack->location_count; i++, start.call = 0) {
        const struct profile_location *place = &profile->locations[stack->locations[i]];

        frames[count++] = (struct cached_frame){
            .module = place->module != PROFILE_NONE ? &profile->modules[place->module] : NULL,
            .offset = place->offset,
            .address = place->address,
            .calls = place->frames + start.call,
            .call_count = place->frame_count - start.call,
        };
        if (identity->group == FOCUS_BY_FUNCTION) {
            frames[0].call_count = 1;
            break;
        }
    }
    return count;
}

void identity_find_covers(struct identity *identity)
{
    for (size_t i = 0; i < identity->site_count; i++) {
        struct identity_site *site = &identity->sites[i]->site;
        struct walk walk = walk_begin(identity, site->example);

        while (walk_next(&walk)) {
            const struct entry *prefix = find_entry(identity, walk.key);

            if (prefix != NULL && prefix->is_cut) {
                site->truncated_prefix = prefix->number;
                break;
            }
        }
    }
}
