#include "track/identify.h"

#include "sys/table.h"
#include "track/limits.h"
#include "track/modules.h"
#include "track/runtimes.h"

#include <string.h>

enum { NO_GUESS = 1 };

static struct {
    struct walk_extent extent;
    struct table guesses; /* by site; NO_GUESS if none can be made */
} known;

void identify_start(struct walk_extent extent)
{
    memset(&known, 0, sizeof known);
    known.extent = extent;
    chains_start();
}

/* Without a tag, the category is the first module that is not the runtime's, else the first. */
static uint8_t limit_of(const struct walk *walk)
{
    object_id first = 0;

    for (size_t i = 0; i < walk->frame_count; i++) {
        object_id id = walk->frames[i].object;

        if (id != 0 && !objects[id]->is_runtime)
            return limits_for(modules_name(id), true);
        first = first != 0 ? first : id;
    }
    return first == 0 ? 0 : limits_for(modules_name(first), true);
}

struct ledger_site *identify_walked(struct thread *thread, enum ledger_kind kind)
{
    if (!calls_route(&thread->walk, &thread->route, thread->path))
        return NULL;
    return sites_intern(&thread->route, kind, limits_are_set ? limit_of(&thread->walk) : 0);
}

static NOINLINE struct ledger_site *walk_to_site(struct thread *thread, struct cpu_caller caller)
{
    ledger_writer_count(LEDGER_WALKS, 1);
    walk_stack(&thread->walk, caller, &thread->predictor.stack, known.extent);
    return identify_walked(thread, LEDGER_KIND_HEAP);
}

/* NULL if it does not fit, or under a limit if it is new: only a walk finds its category. */
static const struct ledger_site *site_of_route(struct thread *thread)
{
    const struct ledger_site *site = sites_find_near(&thread->route, thread->last_quiet);

    if (site != NULL)
        return site;
    return limits_are_set ? sites_find(&thread->route)
                          : sites_intern(&thread->route, LEDGER_KIND_HEAP, 0);
}

static void learn(struct thread *thread, struct cpu_caller caller, site_id site, bool is_walked)
{
    uintptr_t guess = table_get(&known.guesses, site);

    if (unlikely(guess == 0)) {
        const struct ledger_site *walked =
            is_walked ? sites_record(site) : walk_to_site(thread, caller);

        if (walked == NULL)
            return;
        guess = (uintptr_t)predict_make_guess(&thread->walk, walked->id);
        table_put(&known.guesses, site, guess == 0 ? NO_GUESS : guess);
    }
    if (guess > NO_GUESS)
        predict_learn(&thread->predictor, caller, (const struct guess *)guess);
}

/* The site of a native stack, with no tag and no chain. */
struct plain {
    site_id id;
    enum { GUESSED, RETRACED, WALKED } way;
};

ALWAYS_INLINE struct plain find_plain(struct thread *thread, struct cpu_caller caller,
                                      uintptr_t stop)
{
    site_id guessed = predict_again(&thread->predictor, caller, stop);

    if (guessed != 0)
        return (struct plain){guessed, GUESSED};

    bool is_retraced = retrace(&thread->retracer, caller, &thread->predictor.stack, &known.extent,
                               &thread->route, thread->path);
    const struct ledger_site *site = is_retraced ? site_of_route(thread) : NULL;
    bool is_walked = !is_retraced || (site == NULL && limits_are_set);

    if (is_walked)
        site = walk_to_site(thread, caller);
    return (struct plain){site == NULL ? sites_first : site->id, is_walked ? WALKED : RETRACED};
}

/* A signal handler may have interrupted the runtime while its frames were half linked. */
static bool is_in_handler(const struct thread *thread, struct plain plain)
{
    return plain.way == WALKED && thread->walk.step_count == 0 &&
           memchr(thread->walk.is_exact, true, thread->walk.frame_count) != NULL;
}

static site_id find_variant(struct thread *thread, struct plain plain, enum ledger_kind kind,
                            tag_id tag)
{
    chain_id chain = load_relaxed(&runtimes_are_read) && !is_in_handler(thread, plain)
                         ? chains_identify(&thread->chains, thread->path)
                         : 0;

    if (kind == LEDGER_KIND_HEAP && tag == 0 && chain == 0)
        return plain.id;

    struct site_variant variant = {plain.id, chain, kind, tag};
    site_id site = sites_find_variant(variant);

    if (likely(site != 0))
        return site;
    return sites_add_variant(variant,
                             tag != 0 && limits_are_set ? limits_for(tags_name(tag), false)
                                                        : sites_limit(plain.id),
                             &thread->route);
}

ALWAYS_INLINE site_id identify(struct thread *thread, struct cpu_caller caller, uintptr_t stop,
                               enum ledger_kind kind, tag_id tag)
{
    struct plain plain = find_plain(thread, caller, stop);
    site_id site = identify_checked(plain.id, caller);

    if (site == sites_first)
        return site;
    if (kind != LEDGER_KIND_HEAP || tag != 0 || load_relaxed(&runtimes_are_read))
        site = find_variant(thread, plain, kind, tag);
    if (plain.way == GUESSED)
        return site;
    if (sites_meet(plain.id))
        learn(thread, caller, plain.id, plain.way == WALKED);
    else
        thread->last_quiet = plain.id;
    predict_note_surprise(&thread->predictor, plain.id);
    return site;
}

site_id identify_missed(struct thread *thread, struct cpu_caller caller, uintptr_t stop)
{
    return identify(thread, caller, stop, LEDGER_KIND_HEAP, 0);
}

site_id identify_site(struct thread *thread, struct cpu_caller caller, enum ledger_kind kind,
                      tag_id tag)
{
    return identify(thread, caller, identify_try(predict_first(&thread->predictor, caller), caller),
                    kind, tag);
}
