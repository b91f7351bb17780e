#include "query/suppressions.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "base/rule_file.h"

/* NULL if the line is no rule. */
static const char *pattern_of(char *line)
{
    if (strncasecmp(line, "leak", strlen("leak")) != 0)
        return NULL;

    char *colon = rule_file_trim(line + strlen("leak"));

    return *colon == ':' && colon[1] != '\0' ? rule_file_trim(colon + 1) : NULL;
}

bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error)
{
    struct rule_file file = {.path = path};
    struct rule_line line;

    if (!rule_file_open(&file, &suppressions->arena, error))
        return false;
    while (rule_file_next(&file, &line)) {
        struct suppression rule = {pattern_of(line.text), path, line.number};

        if (rule.pattern == NULL)
            return fail(error,
                        "%s, line %u: '%.80s' is no rule; write leak:PATTERN, or # for a comment",
                        path, line.number, line.text);
        if (suppressions->count == SUPPRESSIONS_MAX_RULES)
            return fail(error, "%s, line %u: there may be at most %d rules", path, line.number,
                        SUPPRESSIONS_MAX_RULES);
        ARRAY_APPEND(suppressions->rules, suppressions->count, suppressions->capacity, rule);
    }
    return true;
}

void suppressions_free(struct suppressions *suppressions)
{
    free(suppressions->rules);
    arena_free(&suppressions->arena);
    *suppressions = (struct suppressions){0};
}

size_t suppressions_match(const struct suppressions *suppressions, const char *text, size_t limit)
{
    for (size_t i = 0; i < limit; i++) {
        if (pattern_matches(suppressions->rules[i].pattern, text))
            return i;
    }
    return limit;
}

/* Whether the pattern, without the stars at its ends, spans the name or its last parts. */
static bool names_all_of(const char *pattern, const char *name, const char *separators)
{
    pattern += strspn(pattern, "*");

    size_t length = strlen(pattern);

    while (length > 0 && strchr("*$", pattern[length - 1]) != NULL)
        length--;

    char *whole = memory_format("^%.*s$", (int)length, pattern);
    bool matches = pattern_matches(whole, name);

    while (!matches && name != NULL && (name = strpbrk(name, separators)) != NULL) {
        matches = pattern_matches(whole, name) || pattern_matches(whole, name + 1);
        name++;
    }
    free(whole);
    return matches;
}

size_t suppressions_match_plainly(const struct suppressions *suppressions, const char *function,
                                  const char *file, size_t limit)
{
    for (size_t i = 0; i < limit; i++) {
        const char *pattern = suppressions->rules[i].pattern;

        if ((pattern_matches(pattern, function) &&
             (*pattern == '^' || names_all_of(pattern, function, ""))) ||
            (pattern_matches(pattern, file) &&
             (*pattern == '^' || names_all_of(pattern, file, "/"))))
            return i;
    }
    return limit;
}
