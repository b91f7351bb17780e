/* Groups recorded stacks into sites, by one of two keys. A key is a 64-bit hash: among a million
 * sites, the chance that any two share one is 3 in 10^8.
 *
 * By address, stacks of one profile are a site if their visible addresses are equal.
 *
 * By name, a site is known by its category, and by the module's base name and the function of each
 * visible call; a call with no name, by its module's build and its offset. The source file stands
 * for the module of a Python or Java frame. So a site stays the same under ASLR,
 * on another machine and after a rebuild, and any number of profiles can be placed.
 * What is needed of each is copied, so it may be freed at once. module_names.h says how a module's
 * name is read. By owner, a site is known by the owner's function and line alone.
 *
 * Stacks and sites are numbered from 0 in the order met, and a number never changes. */
#ifndef NMT_QUERY_SITES_H
#define NMT_QUERY_SITES_H

#include "query/catalog.h"
#include "query/module_names.h"
#include "query/stacks.h"

/* The depth of NMT_LEVEL=summary, at which a site is a category whatever the focus says. */
enum { SITES_NO_STACKS = 0 };

struct site {
    uint64_t id; /* its key */
    const char *category;
    bool is_truncated; /* the depth ended one of its stacks */
};

struct sites {
    struct stacks *stacks; /* shows them */
    struct site *items;
    size_t count;
    uint32_t *site_by_stack; /* PROFILE_NONE for one that the focus rejects */
    size_t stack_count;
    bool is_by_name;

    /* The rest is private. */
    bool has_two_runs; /* between which a script may have been edited */
    struct catalog catalog;
    struct module_names modules;
    struct lookup ids;
    struct sites_names {
        uint64_t *hashes; /* of each call */
        uint32_t count;   /* 0 until it is needed */
        uint8_t pool_calls;
        bool is_in_libc;
    } * names; /* by location */
    size_t capacity, stack_capacity, name_capacity;
    struct arena arena;
};

/* Whether a limit on depth took the stack's outermost frames. */
static inline bool sites_is_cut(const struct profile_site *stack)
{
    return stack->chain_end == LEDGER_CHAIN_DEPTH ||
           (stack->chain_end != LEDGER_CHAIN_COMPLETE && stack->end == LEDGER_END_DEPTH);
}

/* The smallest NMT_DEPTH among the profile's processes, or SITES_NO_STACKS. */
uint32_t sites_depth_of(const struct profile *profile);

/* The focus must outlive the sites, and so must the one profile of those by address. */
void sites_open_by_address(struct sites *sites, const struct focus *focus,
                           const struct profile *profile);
void sites_open_by_name(struct sites *sites, const struct focus *focus, uint32_t depth);
/* For sites by name, before the two sides of a diff are placed. */
void sites_compare(struct sites *sites, const struct profile *one, const struct profile *other);
void sites_close(struct sites *sites);

/* Places the first `count` of a profile's sites, as profile_any_site numbers them, and returns the
 * number of each one's stack, or PROFILE_NONE if it is left out. The caller frees the result. */
uint32_t *sites_place(struct sites *sites, const struct profile *profile, size_t count);

/* Its locations are in `stacks->profile`. Good until the next sites_place. */
const struct profile_site *sites_stack(const struct sites *sites, uint32_t stack);

/* The key by name of a stack, however the sites are grouped. */
uint64_t sites_key_by_name(struct sites *sites, uint32_t stack, const char *category);

/* What one call at a location adds to a key by name. */
uint64_t sites_key_of_call(struct sites *sites, uint32_t location, uint32_t call);

struct sites_call {
    uint64_t key;
    bool is_rebuilt; /* the profiles that were placed have several builds of its module */
};

/* The calls that make a stack's key when sites are by stack, innermost first. */
const struct sites_call *sites_calls_of(struct sites *sites, uint32_t stack, size_t *count,
                                        struct arena *arena);

/* The depth counts machine frames, so a rebuild that inlines differently cuts a deep stack at
 * another call. This moves each stack to the shortest truncated site with which it begins, and may
 * so leave a site with none. Only for sites by name. Owners are joined in another way: a rebuild
 * moves lines, so in a module with two builds all lines of a function become one site. */
void sites_join_truncated(struct sites *sites);

#endif
