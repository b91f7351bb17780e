#include "analysis/history.h"

#include "analysis/replay.h"

#include <sys/param.h>

enum { RSS, WITHOUT_RSS, FIRST_SHARE }; /* the series */

struct counter {
    const struct focus *focus;
    struct intern categories;
};

static void count_profile(struct replay *replay, const struct profile *profile)
{
    struct counter *counter = replay->context;
    struct stacks *stacks = stacks_open(profile, counter->focus);
    uint64_t rss_bytes = profile_rss_bytes(profile);

    replay_add(replay, RSS, rss_bytes);
    replay_add(replay, WITHOUT_RSS, rss_bytes == 0);
    for (size_t i = 0; i < profile->site_count + profile->other_site_count; i++) {
        const struct profile_site *site = profile_any_site(profile, i);
        struct profile_figures figures = profile_figures_of(profile, i);
        bool is_heap = site->kind == LEDGER_KIND_HEAP;

        if (figures.live.bytes == 0 || site->kind == LEDGER_KIND_ARENA_BLOCK ||
            !focus_accepts(stacks->judge, site))
            continue;

        size_t category = intern_text(&counter->categories, focus_category_of(stacks->judge, site));

        replay_add(replay, FIRST_SHARE + 2 * category, is_heap ? figures.live.bytes : 0);
        replay_add(replay, FIRST_SHARE + 2 * category + 1, figures.committed_bytes);
    }
    stacks_close(stacks);
}

static bool read_moments(struct history *history, struct replay *replay, struct arena *arena,
                         struct error *error)
{
    const struct timeline *timeline = &replay->timeline;
    size_t count = history->instant_count, shown = MIN(count, HISTORY_MAX_MOMENTS);

    for (size_t i = 0; i < shown; i++) {
        size_t instant = timeline->first_instant + (i > 0 ? i * (count - 1) / (shown - 1) : 0);
        bool is_whole;

        if (!replay_seek(replay, instant, &is_whole, error))
            return false;
        if (!is_whole || replay->series_count == 0)
            continue;

        size_t shares = replay->series_count - FIRST_SHARE;

        history->moments[history->moment_count++] = (struct history_moment){
            timeline->instants_ns[instant], replay->sums[WITHOUT_RSS] == 0 ? replay->sums[RSS] : 0,
            arena_copy(arena, replay->sums + FIRST_SHARE, shares * sizeof *replay->sums), shares};
    }
    return true;
}

void history_add(struct analysis *analysis, const char *folder)
{
    struct arena *arena = &analysis->arena;
    struct history *history = arena_allocate(arena, sizeof *history);
    struct counter counter = {.focus = &analysis->table->focus};
    struct replay replay = {count_profile, .context = &counter};
    struct error error;
    bool is_open = replay_open(&replay, folder, analysis->table->profile, &error);

    history->instant_count = replay.timeline.instant_count - replay.timeline.first_instant;
    if (!is_open || !read_moments(history, &replay, arena, &error))
        history->problem = arena_string(arena, error.message);
    history->category_count = counter.categories.count;
    history->categories =
        (const char **)arena_allocate(arena, history->category_count * sizeof(const char *));
    for (size_t i = 0; i < history->category_count; i++)
        history->categories[i] = arena_string(arena, counter.categories.keys[i].bytes);
    intern_free(&counter.categories);
    replay_close(&replay);
    analysis->history = history;
}
