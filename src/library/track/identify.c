#include "track/identify.h"

#include "sys/table.h"
#include "track/limits.h"
#include "track/modules.h"

#include <string.h>

enum { NO_GUESS = 1 };

static struct {
    struct walk_extent extent;
    struct table guesses; /* by site; NO_GUESS if none can be made */
    /* From a plain site, a kind and a tag to the site that has the same stack with those. */
    struct table variants;
} known;

void identify_start(struct walk_extent extent)
{
    memset(&known, 0, sizeof known);
    known.extent = extent;
}

/* The category is the tag, else the first module that is not the runtime's, else the first. */
static uint8_t limit_of(const struct walk *walk, tag_id tag)
{
    object_id first = 0;

    if (tag != 0)
        return limits_for(tags_name(tag), false);
    for (size_t i = 0; i < walk->frame_count; i++) {
        object_id id = walk->frames[i].object;

        if (id != 0 && !objects[id]->is_runtime)
            return limits_for(modules_name(id), true);
        first = first != 0 ? first : id;
    }
    return first == 0 ? 0 : limits_for(modules_name(first), true);
}

struct ledger_site *identify_walked(struct thread *thread, enum ledger_kind kind, tag_id tag)
{
    if (!calls_route(&thread->walk, &thread->route, thread->path))
        return NULL;
    return sites_intern(&thread->route, kind, tag,
                        limits_are_set ? limit_of(&thread->walk, tag) : 0);
}

static NOINLINE struct ledger_site *walk_to_site(struct thread *thread, struct cpu_caller caller,
                                                 enum ledger_kind kind, tag_id tag)
{
    ledger_writer_count(LEDGER_WALKS, 1);
    walk_stack(&thread->walk, caller, &thread->predictor.stack, known.extent);
    return identify_walked(thread, kind, tag);
}

/* NULL if it does not fit, or under a limit if it is new: only a walk finds its category. */
static const struct ledger_site *site_of_route(struct thread *thread)
{
    const struct ledger_site *site = sites_find_near(&thread->route, thread->last_quiet);

    if (site != NULL)
        return site;
    return limits_are_set ? sites_find(&thread->route, LEDGER_KIND_HEAP, 0)
                          : sites_intern(&thread->route, LEDGER_KIND_HEAP, 0, 0);
}

static void learn(struct thread *thread, struct cpu_caller caller, site_id site, bool is_walked)
{
    uintptr_t guess = table_get(&known.guesses, site);

    if (unlikely(guess == 0)) {
        const struct ledger_site *walked =
            is_walked ? sites_record(site) : walk_to_site(thread, caller, LEDGER_KIND_HEAP, 0);

        if (walked == NULL)
            return;
        guess = (uintptr_t)predict_make_guess(&thread->walk, walked->id);
        table_put(&known.guesses, site, guess == 0 ? NO_GUESS : guess);
    }
    if (guess > NO_GUESS)
        predict_learn(&thread->predictor, caller, (const struct guess *)guess);
}

site_id identify_missed(struct thread *thread, struct cpu_caller caller, uintptr_t stop,
                        bool is_counted)
{
    site_id guessed = predict_again(&thread->predictor, caller, stop);

    if (guessed != 0)
        return guessed;

    bool is_retraced =
        retrace(&thread->passages, caller, &thread->predictor.stack, &known.extent, &thread->route);
    const struct ledger_site *site = is_retraced ? site_of_route(thread) : NULL;
    bool is_walked = !is_retraced || (site == NULL && limits_are_set);

    if (is_walked)
        site = walk_to_site(thread, caller, LEDGER_KIND_HEAP, 0);
    if (site == NULL)
        return sites_first;
    if (!is_counted || sites_is_busy(site))
        learn(thread, caller, site->id, is_walked);
    else
        thread->last_quiet = site->id;
    return predict_note_surprise(&thread->predictor, site->id);
}

site_id identify_site(struct thread *thread, struct cpu_caller caller, enum ledger_kind kind,
                      tag_id tag)
{
    bool is_plain = kind == LEDGER_KIND_HEAP && tag == 0;
    uintptr_t stop = identify_try(predict_first(&thread->predictor, caller), caller);
    site_id plain = identify_checked(identify_missed(thread, caller, stop, is_plain), caller);

    if (likely(is_plain) || plain == sites_first)
        return plain;

    uint64_t key = (uint64_t)plain << 32 | (uint64_t)kind << 16 | tag;
    site_id variant = (site_id)table_get(&known.variants, key);

    if (likely(variant != 0))
        return variant;

    const struct ledger_site *site = walk_to_site(thread, caller, kind, tag);

    if (site == NULL)
        return sites_first;
    table_put(&known.variants, key, site->id);
    return site->id;
}
