#include "query/category_rules.h"

#include <ctype.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

#include "base/pattern.h"
#include "base/rule_file.h"

/* Only after a space, since a C++ lambda's name has a # of its own. */
static void cut_comment(char *text)
{
    for (; *text != '\0'; text++) {
        if (isspace((unsigned char)text[0]) && text[1] == '#')
            text[1] = '\0';
    }
}

static bool is_quoted(const char *text)
{
    ucs4_t first;

    return u8_strmbtouc(&first, (const uint8_t *)text) > 0 && uc_is_property_quotation_mark(first);
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_rule(char *text, struct category_rule *rule)
{
    cut_comment(text);

    char *colon = strchr(text, ':');

    /* Two colons are those of a C++ name, and the category was forgotten. */
    if (colon == NULL || colon[1] == ':')
        return "is no rule";
    *colon = '\0';
    *rule = (struct category_rule){rule_file_trim(text), rule_file_trim(colon + 1)};
    if (*rule->name == '\0')
        return "names no category";
    if (*rule->pattern == '\0')
        return "has no pattern";
    if (is_quoted(rule->pattern))
        return "has a pattern in quotes, which would match nothing";
    return NULL;
}

bool category_rules_read(struct category_rules *rules, const char *path, struct error *error)
{
    struct rule_file file = {.path = path};
    struct rule_line line;

    if (!rule_file_open(&file, &rules->arena, error))
        return false;
    if (rules->items == NULL)
        rules->items = arena_allocate(&rules->arena, CATEGORY_RULES_MAX * sizeof *rules->items);
    while (rule_file_next(&file, &line)) {
        if (rules->count == CATEGORY_RULES_MAX)
            return fail(error, "%s, line %u: there may be at most %d rules for categories", path,
                        line.number, CATEGORY_RULES_MAX);

        const char *whole = arena_string(&rules->arena, line.text);
        const char *fault = parse_rule(line.text, &rules->items[rules->count]);

        if (fault != NULL)
            return fail(error, "%s, line %u: '%.80s' %s; write NAME: PATTERN, as in zlib: deflate*",
                        path, line.number, whole, fault);
        rules->count++;
    }
    return true;
}

void category_rules_free(struct category_rules *rules)
{
    arena_free(&rules->arena);
    *rules = (struct category_rules){0};
}

size_t category_rules_match(const struct category_rules *rules, const char *text, size_t limit)
{
    size_t index = 0;

    while (index < limit && !pattern_matches(rules->items[index].pattern, text))
        index++;
    return index;
}
