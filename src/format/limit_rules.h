/* NMT_LIMIT: rules of the form [CATEGORY:]SIZE[:oom|:fatal], separated by commas. */
#ifndef NMT_FORMAT_LIMIT_RULES_H
#define NMT_FORMAT_LIMIT_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LIMIT_MAX_RULES = 16, LIMIT_MAX_TEXT = 160 /* of one rule, with the terminator */ };

struct limit_rule {
    uint64_t bytes;
    bool is_fatal;
    char category[LIMIT_MAX_TEXT]; /* empty for the total */
    char text[LIMIT_MAX_TEXT];     /* the rule as it was given */
};

struct limit_rules {
    size_t count;
    struct limit_rule rules[LIMIT_MAX_RULES];
};

/* False if a rule is malformed, if two have one category, or if a comma could be part of a size, as
 * in cache:1,5G. Does not allocate. */
bool limit_rules_parse(const char *text, struct limit_rules *result);

/* Letter case aside, a rule names a category in full, or a library up to any dot: libz and libz.so
 * both name libz.so.1. */
bool limit_rule_names(const struct limit_rule *rule, const char *category, bool is_library);

#endif
