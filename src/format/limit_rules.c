#include "format/limit_rules.h"

#include "format/quantity.h"

#include <string.h>

static const char blanks[] = " \t\r\n";

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* The rest of `text` after `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix != '\0'; text++, prefix++) {
        if (lower(*text) != lower(*prefix))
            return NULL;
    }
    return text;
}

static bool is_word(const char *text, const char *word)
{
    text = after(text + strspn(text, blanks), word);
    return text != NULL && text[strspn(text, blanks)] == '\0';
}

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length > 0 && strchr(blanks, text[length - 1]) != NULL;)
        text[--length] = '\0';
}

/* From the right, since a tag may hold colons. */
static bool parse_rule(struct limit_rule *rule)
{
    char *fields = rule->category;

    stpcpy(fields, rule->text);

    char *colon = strrchr(fields, ':');

    rule->is_fatal = colon == NULL || !is_word(colon + 1, "oom");
    if (colon != NULL && (!rule->is_fatal || is_word(colon + 1, "fatal"))) {
        *colon = '\0';
        colon = strrchr(fields, ':');
    }
    if (!quantity_parse_size(colon == NULL ? fields : colon + 1, &rule->bytes) || rule->bytes == 0)
        return false;
    *(colon == NULL ? fields : colon) = '\0';
    trim_end(fields);
    return colon == NULL || fields[0] != '\0';
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* A comma between two digits may be a decimal point, or set off thousands. `text` is a later rule.
 */
static bool may_continue_number(const char *text, const struct limit_rule *rule)
{
    return rule->category[0] == '\0' && text[-1] == ',' && is_digit(text[-2]);
}

bool limit_rules_parse(const char *text, struct limit_rules *result)
{
    for (result->count = 0;; text++) {
        text += strspn(text, blanks);

        size_t length = strcspn(text, ",");

        if (result->count == LIMIT_MAX_RULES || length >= LIMIT_MAX_TEXT)
            return false;

        struct limit_rule *rule = &result->rules[result->count++];

        *(char *)mempcpy(rule->text, text, length) = '\0';
        trim_end(rule->text);
        if (!parse_rule(rule) || (result->count > 1 && may_continue_number(text, rule)))
            return false;
        for (const struct limit_rule *earlier = result->rules; earlier < rule; earlier++) {
            if (is_word(earlier->category, rule->category))
                return false;
        }
        text += length;
        if (*text == '\0')
            return true;
    }
}

bool limit_rule_names(const struct limit_rule *rule, const char *category, bool is_library)
{
    const char *rest = rule->category[0] == '\0' ? NULL : after(category, rule->category);

    return rest != NULL && (*rest == '\0' || (is_library && *rest == '.'));
}
