#include "query/focus.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "profile/languages.h"
#include "query/category.h"
#include "query/interpreters.h"
#include "query/wrappers.h"
#include "symbols/short_name.h"

/* How many nameless functions in a row are taken for the insides of the wrapper above them. */
enum { MAX_INSIDES = 2 };

struct verdict {
    bool is_known;
    bool matches_filter;
    bool is_nameless, is_copier, is_starter;
    uint8_t serves;  /* enum ledger_language */
    bool is_wrapper; /* by default, in all its calls */
    uint8_t call_count, hidden_calls;
    uint16_t rule;        /* the first rule for categories that matches; their count if none does */
    uint16_t suppression; /* likewise */
};

struct focus_judge {
    const struct focus *focus;
    const struct profile *profile;
    struct symbolizer *symbolizer;
    struct verdict *verdicts; /* by location */
    size_t capacity;
};

struct focus_judge *focus_open(const struct focus *focus, const struct profile *profile,
                               struct symbolizer *symbolizer)
{
    struct focus_judge *judge = memory_allocate(1, sizeof *judge);

    *judge = (struct focus_judge){.focus = focus, .profile = profile, .symbolizer = symbolizer};
    return judge;
}

void focus_close(struct focus_judge *judge)
{
    free(judge->verdicts);
    free(judge);
}

bool focus_matches_function(struct patterns patterns, const char *function)
{
    if (patterns.count == 0 || function == NULL)
        return false;

    char *shortened = short_name_of(function), *brief = short_name_without_parameters(function);
    bool matches = pattern_any_matches(patterns, function) ||
                   pattern_any_matches(patterns, shortened) || pattern_any_matches(patterns, brief);

    free(shortened);
    free(brief);
    return matches;
}

/* As in LeakSanitizer, a module is matched by its path. */
static uint16_t first_suppression(const struct suppressions *suppressions,
                                  const struct profile_module *module,
                                  const struct profile_frame *calls, size_t count, bool is_native)
{
    size_t first =
        suppressions_match(suppressions, module != NULL ? module->path : NULL, suppressions->count);

    for (size_t i = 0; i < count; i++) {
        const char *function = calls[i].function, *file = calls[i].file;

        if (is_native) {
            first = suppressions_match(suppressions, function, first);
            first = suppressions_match(suppressions, file, first);
        } else {
            first = suppressions_match_plainly(suppressions, function, file, first);
        }
    }
    return (uint16_t)first;
}

static bool matches_line(const char *pattern, const struct profile_frame *call)
{
    const char *colon = strrchr(pattern, ':');
    char line[sizeof ":4294967295"];

    if (colon == NULL || call->line == 0)
        return false;
    snprintf(line, sizeof line, ":%" PRIu32, call->line);
    if (strcmp(colon, line) != 0)
        return false;

    char *file = memory_format("%.*s$", (int)(colon - pattern), pattern);
    bool matches = pattern_matches(file, call->file);

    free(file);
    return matches;
}

bool focus_matches_call(struct patterns patterns, const struct profile_frame *call)
{
    for (size_t i = 0; i < patterns.count; i++) {
        if (pattern_matches(patterns.items[i], call->file) || matches_line(patterns.items[i], call))
            return true;
    }
    return focus_matches_function(patterns, call->function);
}

static struct verdict examine(const struct focus_judge *judge, uint32_t location)
{
    const struct focus *focus = judge->focus;
    uint32_t index = judge->profile->locations[location].module;
    bool is_native = judge->profile->locations[location].language == LEDGER_NATIVE;
    const struct profile_module *module =
        index != PROFILE_NONE ? &judge->profile->modules[index] : NULL;
    const char *module_name = module != NULL ? basename(module->path) : NULL;
    /* Not the program: a pattern meant for its functions would often match its name. */
    const char *library =
        module != NULL && (module->flags & LEDGER_MODULE_EXECUTABLE) == 0 ? module_name : NULL;
    bool hides_module = pattern_any_matches(focus->hide, library);
    struct profile_frame calls[PROFILE_MAX_FRAMES];
    size_t count = symbolize_resolve(judge->symbolizer, location, calls);
    const char *outermost = calls[count - 1].function;
    struct verdict verdict = {
        .is_known = true,
        .matches_filter = pattern_any_matches(focus->filter, module_name),
        .is_nameless = outermost == NULL && module != NULL,
        .is_copier = is_native && outermost != NULL && wrappers_may_call(outermost),
        .is_starter = interpreters_is_starter(module),
        .serves = (uint8_t)(is_native ? interpreters_served_by(module, &calls[count - 1])
                                      : LEDGER_NATIVE),
        .is_wrapper = true,
        .call_count = (uint8_t)count,
        .suppression = first_suppression(&focus->suppressions, module, calls, count, is_native),
        .rule = (uint16_t)category_rules_match(&focus->categories, is_native ? library : NULL,
                                               focus->categories.count),
    };

    for (size_t i = 0; i < count; i++) {
        const char *function = calls[i].function;

        verdict.rule = (uint16_t)category_rules_match(&focus->categories,
                                                      is_native ? function : NULL, verdict.rule);
        verdict.matches_filter |= focus_matches_call(focus->filter, &calls[i]);
        if (verdict.hidden_calls < i)
            continue;

        bool is_wrapper = is_native && function != NULL && wrappers_include(function);

        verdict.is_wrapper &= is_wrapper;
        if (is_wrapper || hides_module || focus_matches_function(focus->hide, function) ||
            (!is_native && pattern_any_matches(focus->hide, calls[i].file)))
            verdict.hidden_calls++;
    }
    return verdict;
}

static struct verdict verdict_of(struct focus_judge *judge, uint32_t location)
{
    if (location >= judge->capacity)
        judge->verdicts = memory_grow_zeroed(judge->verdicts, &judge->capacity,
                                             (size_t)location + 1, sizeof *judge->verdicts);
    if (!judge->verdicts[location].is_known)
        judge->verdicts[location] = examine(judge, location);
    return judge->verdicts[location];
}

static bool passes_filter(struct focus_judge *judge, const struct profile_site *site)
{
    if (judge->focus->filter.count == 0)
        return true;
    for (size_t i = 0; i < site->location_count; i++) {
        if (verdict_of(judge, site->locations[i]).matches_filter)
            return true;
    }
    return false;
}

size_t focus_suppression_of(struct focus_judge *judge, const struct profile_site *site)
{
    size_t first = judge->focus->suppressions.count;

    if (first == 0 || !passes_filter(judge, site))
        return first;
    for (size_t i = 0; i < site->location_count; i++) {
        size_t rule = verdict_of(judge, site->locations[i]).suppression;

        if (rule < first)
            first = rule;
    }
    return first;
}

bool focus_accepts(struct focus_judge *judge, const struct profile_site *site)
{
    return passes_filter(judge, site) &&
           focus_suppression_of(judge, site) == judge->focus->suppressions.count;
}

const char *focus_category_of(struct focus_judge *judge, const struct profile_site *site)
{
    const struct category_rules *rules = &judge->focus->categories;
    size_t first = rules->count;

    for (size_t i = 0; i < site->location_count && first > 0 && !category_is_given(site); i++) {
        size_t rule = verdict_of(judge, site->locations[i]).rule;

        if (rule < first)
            first = rule;
    }
    return first < rules->count ? rules->items[first].name : category_of(judge->profile, site);
}

/* Whether the location at `index` works for a wrapper further up: strdup under xstrdup, or a
 * stripped library's static function under its exported wrapper. */
static bool is_inside_wrapper(struct focus_judge *judge, const struct profile_site *site,
                              uint32_t index)
{
    const struct profile_location *places = judge->profile->locations;
    const uint32_t *stack = site->locations + index;
    uint32_t left = site->location_count - index;

    if (verdict_of(judge, stack[0]).is_copier)
        return left > 1 && verdict_of(judge, stack[1]).hidden_calls > 0;
    for (uint32_t i = 1; i <= MAX_INSIDES && i < left; i++) {
        if (!verdict_of(judge, stack[i - 1]).is_nameless ||
            places[stack[i]].module != places[stack[0]].module)
            return false;
        if (verdict_of(judge, stack[i]).is_wrapper)
            return true;
    }
    return false;
}

enum ledger_language focus_served_by(struct focus_judge *judge, uint32_t location)
{
    return verdict_of(judge, location).serves;
}

/* The native frames may or may not reach the code that started the runtime. Without that code, a
 * stack reads the same either way. */
static uint32_t end_of(struct focus_judge *judge, const struct profile_site *site,
                       struct focus_start start)
{
    uint32_t end = site->location_count;

    while (start.languages != 0 &&
           (focus_skips(judge, start, site->locations[end - 1]) ||
            verdict_of(judge, site->locations[end - 1]).is_starter) &&
           end > 1)
        end--;
    return end;
}

struct focus_start focus_start_of(struct focus_judge *judge, const struct profile_site *site)
{
    struct focus_start start = {.end = site->location_count};

    if (judge->focus->show_hidden)
        return start;
    start.languages = languages_of_site(judge->profile, site);
    start.end = end_of(judge, site, start);

    struct focus_start whole = start;

    for (; start.location < start.end; start.location++) {
        uint32_t location = site->locations[start.location];
        struct verdict verdict = verdict_of(judge, location);

        if (verdict.hidden_calls < verdict.call_count && !focus_skips(judge, start, location) &&
            !is_inside_wrapper(judge, site, start.location)) {
            start.call = verdict.hidden_calls;
            start.hidden_count += verdict.hidden_calls;
            return start;
        }
        start.hidden_count += verdict.call_count;
    }
    while (whole.location + 1 < whole.end &&
           focus_skips(judge, whole, site->locations[whole.location]))
        whole.hidden_count += verdict_of(judge, site->locations[whole.location++]).call_count;
    return whole;
}
