#include "base/pattern.h"

#include <string.h>

/* fnmatch would give a meaning to the [, ? and \ that C++ names hold. */
bool pattern_matches(const char *pattern, const char *text)
{
    bool at_start = *pattern == '^';

    if (text == NULL)
        return false;
    for (pattern += at_start;; at_start = false) {
        size_t length = strcspn(pattern, "*"), left = strlen(text);
        bool is_last = pattern[length] == '\0';

        if (is_last && length > 0 && pattern[length - 1] == '$') {
            length--;
            return (at_start ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        }

        const char *found =
            memmem(text, at_start && length < left ? length : left, pattern, length);

        if (found == NULL || is_last)
            return found != NULL;
        text = found + length;
        pattern += length + 1;
    }
}

bool pattern_any_matches(struct patterns patterns, const char *text)
{
    for (size_t i = 0; i < patterns.count; i++) {
        if (pattern_matches(patterns.items[i], text))
            return true;
    }
    return false;
}
