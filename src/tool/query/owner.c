#include "query/owner.h"

#include "base/memory.h"
#include "query/interpreters.h"
#include "query/origin.h"
#include "query/plumbing.h"
#include "symbols/short_name.h"

#include <stdlib.h>
#include <string.h>

/* How many calls below an allocator are taken for its insides, as a pool's grow function is. */
enum { MAX_INSIDES = 3 };

/* A stack's owner is its innermost call of the highest rank. */
enum rank {
    RANK_RUNTIME,  /* or hidden */
    RANK_NAMELESS, /* or in the standard library of Python, Java or Go */
    RANK_PLUMBING,
    RANK_INSTALLED,
    RANK_UNFILED,
    RANK_USER,
    RANK_OWN_PLACE, /* --own names its file or module */
    RANK_OWN_FUNCTION,
};

struct verdict {
    uint8_t rank;      /* enum rank, if it is not plumbing */
    uint8_t plumbing;  /* enum plumbing */
    bool is_machinery; /* of another language */
};

struct verdicts {
    struct verdict *calls;
    uint32_t count; /* 0 until it is needed */
};

struct owner_judge {
    const struct focus *focus;
    const struct profile *profile;
    struct symbolizer *symbolizer;
    struct verdicts *locations;
    size_t capacity;
    struct arena arena;
};

struct owner_judge *owner_open(const struct focus *focus, const struct profile *profile,
                               struct symbolizer *symbolizer)
{
    struct owner_judge *judge = memory_allocate(1, sizeof *judge);

    *judge = (struct owner_judge){.focus = focus, .profile = profile, .symbolizer = symbolizer};
    return judge;
}

void owner_close(struct owner_judge *judge)
{
    arena_free(&judge->arena);
    free(judge->locations);
    free(judge);
}

/* 'shop::' must not claim std::vector<shop::Order>, so arguments count only if the pattern has any.
 */
static bool names_function(struct patterns own, const char *function, const char *brief)
{
    for (size_t i = 0; i < own.count; i++) {
        if (pattern_matches(own.items[i], brief) ||
            (strpbrk(own.items[i], "<(") != NULL &&
             focus_matches_function((struct patterns){own.items + i, 1}, function)))
            return true;
    }
    return false;
}

static struct verdict examine(const struct focus *focus, const struct profile_module *module,
                              const struct profile_frame *call)
{
    static const uint8_t ranks[] = {[ORIGIN_RUNTIME] = RANK_RUNTIME,
                                    [ORIGIN_INSTALLED] = RANK_INSTALLED,
                                    [ORIGIN_USER] = RANK_USER};
    const char *path = module != NULL ? module->path : NULL;
    bool is_library = module != NULL && (module->flags & LEDGER_MODULE_EXECUTABLE) == 0;

    if ((is_library && pattern_any_matches(focus->hide, basename(path))) ||
        focus_matches_function(focus->hide, call->function))
        return (struct verdict){.rank = RANK_RUNTIME};
    if (call->function == NULL)
        return (struct verdict){.rank = origin_is_runtime(path) ? RANK_RUNTIME : RANK_NAMELESS};

    char *brief = short_name_without_parameters(call->function);
    enum origin origin = origin_of(path, call, brief);

    /* Go's own stacks are unwound as native ones. */
    if (pattern_matches(".go$", call->file) &&
        interpreters_author_of(LEDGER_GO, call) == INTERPRETERS_STANDARD)
        origin = ORIGIN_RUNTIME;

    struct verdict verdict = {.rank = ranks[origin]};

    if (origin != ORIGIN_RUNTIME)
        verdict.plumbing = (uint8_t)plumbing_of(call, brief, origin == ORIGIN_INSTALLED);
    if (names_function(focus->own, call->function, brief))
        verdict = (struct verdict){.rank = RANK_OWN_FUNCTION};
    else if (pattern_any_matches(focus->own, call->file) ||
             (origin != ORIGIN_RUNTIME && path != NULL &&
              pattern_any_matches(focus->own, basename(path))))
        verdict.rank = RANK_OWN_PLACE;
    free(brief);
    return verdict;
}

/* Such a language has no allocator for the user to wrap, so nothing is taken for plumbing. */
static struct verdict examine_foreign(const struct focus *focus, enum ledger_language language,
                                      const struct profile_frame *call)
{
    static const uint8_t ranks[] = {[INTERPRETERS_STANDARD] = RANK_NAMELESS,
                                    [INTERPRETERS_INSTALLED] = RANK_INSTALLED,
                                    [INTERPRETERS_UNFILED] = RANK_UNFILED,
                                    [INTERPRETERS_USER] = RANK_USER};

    if (call->function == NULL || pattern_any_matches(focus->hide, call->function) ||
        pattern_any_matches(focus->hide, call->file))
        return (struct verdict){.rank = RANK_RUNTIME};
    if (pattern_any_matches(focus->own, call->function))
        return (struct verdict){.rank = RANK_OWN_FUNCTION};
    if (pattern_any_matches(focus->own, call->file))
        return (struct verdict){.rank = RANK_OWN_PLACE};
    return (struct verdict){.rank = ranks[interpreters_author_of(language, call)]};
}

__attribute__((cold)) static void examine_location(struct owner_judge *judge, uint32_t location)
{
    const struct profile_location *place = &judge->profile->locations[location];
    const struct profile_module *module =
        place->module != PROFILE_NONE ? &judge->profile->modules[place->module] : NULL;
    struct profile_frame calls[PROFILE_MAX_FRAMES];
    size_t count = symbolize_resolve(judge->symbolizer, location, calls);
    struct verdict *verdicts = arena_allocate(&judge->arena, count * sizeof *verdicts);

    for (size_t i = 0; i < count; i++) {
        if (place->language != LEDGER_NATIVE) {
            verdicts[i] = examine_foreign(judge->focus, place->language, &calls[i]);
            continue;
        }
        verdicts[i] = examine(judge->focus, module, &calls[i]);
        verdicts[i].is_machinery =
            verdicts[i].rank < RANK_OWN_PLACE &&
            interpreters_served_by(module, &calls[count - 1]) != LEDGER_NATIVE;
    }
    judge->locations = memory_grow_zeroed(judge->locations, &judge->capacity, (size_t)location + 1,
                                          sizeof *judge->locations);
    judge->locations[location] = (struct verdicts){verdicts, (uint32_t)count};
}

static inline struct verdicts verdicts_at(struct owner_judge *judge, uint32_t location)
{
    if (location >= judge->capacity || judge->locations[location].count == 0)
        examine_location(judge, location);
    return judge->locations[location];
}

static inline struct verdict verdict_at(struct owner_judge *judge, const struct profile_site *site,
                                        struct owner_call at)
{
    struct verdict verdict = verdicts_at(judge, site->locations[at.index]).calls[at.call];

    return verdict.is_machinery && site->chain_end != LEDGER_NO_CHAIN
               ? (struct verdict){.rank = RANK_RUNTIME}
               : verdict;
}

static inline bool step(struct owner_judge *judge, const struct profile_site *site,
                        struct owner_call *at)
{
    if (++at->call == verdicts_at(judge, site->locations[at->index]).count)
        *at = (struct owner_call){at->index + 1, 0};
    return at->index < site->location_count;
}

static bool is_plumbing(struct owner_judge *judge, const struct profile_site *site,
                        struct owner_call at)
{
    struct verdict verdict = verdict_at(judge, site, at);

    if (verdict.plumbing != PLUMBING_NONE)
        return true;
    if (judge->profile->locations[site->locations[at.index]].language != LEDGER_NATIVE)
        return false;
    for (int i = 0; i < MAX_INSIDES && step(judge, site, &at); i++) {
        struct verdict caller = verdict_at(judge, site, at);

        if (caller.plumbing == PLUMBING_ALLOCATOR && caller.rank == verdict.rank)
            return true;
    }
    return false;
}

struct owner owner_of(struct owner_judge *judge, const struct profile_site *site)
{
    enum rank highest = judge->focus->own.count > 0 ? RANK_OWN_FUNCTION : RANK_USER;
    enum rank best = RANK_RUNTIME;
    struct owner owner = {0};
    struct owner_call at = {0};

    for (bool has_more = site->location_count > 0; has_more && best < highest;
         has_more = step(judge, site, &at)) {
        enum rank rank = verdict_at(judge, site, at).rank;

        if (rank > best && rank > RANK_PLUMBING && rank < RANK_OWN_FUNCTION &&
            is_plumbing(judge, site, at))
            rank = RANK_PLUMBING;
        /* Where all is plumbing, the outermost says most. */
        if (rank > best || (rank == RANK_PLUMBING && best == RANK_PLUMBING)) {
            best = rank;
            owner.at = at;
        }
    }
    if (best >= RANK_PLUMBING)
        owner.kind =
            verdict_at(judge, site, owner.at).rank >= RANK_UNFILED ? OWNER_USER : OWNER_INSTALLED;
    return owner;
}

bool owner_is_runtime(struct owner_judge *judge, const struct profile_site *site,
                      struct owner_call at)
{
    return verdict_at(judge, site, at).rank == RANK_RUNTIME;
}

bool owner_next_caller(struct owner_judge *judge, const struct profile_site *site,
                       struct owner_call *at)
{
    while (step(judge, site, at)) {
        if (verdict_at(judge, site, *at).rank > RANK_NAMELESS)
            return true;
    }
    return false;
}
