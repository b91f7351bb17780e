/* The rules of --categories, which name a category for the stacks that match a pattern
 * (docs/reports.md). */
#ifndef NMT_QUERY_CATEGORY_RULES_H
#define NMT_QUERY_CATEGORY_RULES_H

#include "base/arena.h"
#include "base/error.h"

enum { CATEGORY_RULES_MAX = 1000 };

struct category_rule {
    const char *name, *pattern;
};

/* Zeroed, there are none. */
struct category_rules {
    struct category_rule *items;
    size_t count;
    struct arena arena;
};

/* Adds the file's rules after those that there are. */
bool category_rules_read(struct category_rules *rules, const char *path, struct error *error);
void category_rules_free(struct category_rules *rules);

/* The index of the first rule that matches the text, if that is below `limit`; else `limit`. */
size_t category_rules_match(const struct category_rules *rules, const char *text, size_t limit);

#endif
