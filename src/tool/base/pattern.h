/* The patterns of --hide and --filter, which are those of LeakSanitizer's suppressions: a part of
 * the text, in which * stands for any bytes. A first ^ or a last $ ties it to that end. */
#ifndef NMT_BASE_PATTERN_H
#define NMT_BASE_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

struct patterns {
    const char **items;
    size_t count;
};

/* Those of an array. */
#define PATTERNS(list) ((struct patterns){list, sizeof(list) / sizeof *(list)})

/* A text of NULL matches nothing. */
bool pattern_matches(const char *pattern, const char *text);
bool pattern_any_matches(struct patterns patterns, const char *text);

#endif
