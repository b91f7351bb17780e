/* Suppression files, in LeakSanitizer's format: a `leak:PATTERN` or a `# comment` on each line. */
#ifndef NMT_QUERY_SUPPRESSIONS_H
#define NMT_QUERY_SUPPRESSIONS_H

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

enum { SUPPRESSIONS_MAX_RULES = 10000 };

struct suppression {
    const char *pattern; /* as in pattern.h */
    const char *file;
    uint32_t line;
};

/* Zeroed, it has no rules. */
struct suppressions {
    struct suppression *rules; /* in the order read */
    size_t count, capacity;
    struct arena arena;
};

/* Adds a file's rules, or fails and names the line that is no rule. The path must outlive them. */
bool suppressions_read(struct suppressions *suppressions, const char *path, struct error *error);
void suppressions_free(struct suppressions *suppressions);

/* The index of the first rule below `limit` that matches the text, or else `limit`. */
size_t suppressions_match(const struct suppressions *suppressions, const char *text, size_t limit);

/* Likewise for a call in Python, Java or Go. A rule for native code, such as `load`, must not catch
 * every import's `_find_and_load`. So a pattern counts only if it begins with ^, or spans the
 * function or the last parts of the file's path. */
size_t suppressions_match_plainly(const struct suppressions *suppressions, const char *function,
                                  const char *file, size_t limit);

#endif
