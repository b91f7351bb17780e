/* What the targets for files of rules share. */
#ifndef NMT_TESTS_FUZZ_RULES_H
#define NMT_TESTS_FUZZ_RULES_H

#include "base/memory.h"
#include "base/pattern.h"
#include "fuzz.h"

#include <ctype.h>
#include <fnmatch.h>

enum { RULES_COMPARED = 8 };

/* The input as text, with one plain space for each of Unicode's. The caller frees it. */
static inline char *rules_plain_text(const uint8_t *data, size_t size)
{
    static const char *const spaces[] = {"\u00a0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
                                         "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009",
                                         "\u200a", "\u202f", "\u205f", "\u3000"};
    char *text = strndup((const char *)data, size);

    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++) {
        for (char *at = text; (at = strstr(at, spaces[i])) != NULL; *at = ' ')
            memmove(at + 1, at + strlen(spaces[i]), strlen(at) - strlen(spaces[i]) + 1);
    }
    return text;
}

/* How many lines must each give a rule, in a file that is accepted. */
static inline size_t rules_count_lines(const char *file)
{
    char *text = strdup(file), *rest = text;
    size_t count = 0;

    for (char *line; (line = strsep(&rest, "\r\n")) != NULL;) {
        line += strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        line += strspn(line, " \t\v\f");
        count += *line != '\0' && *line != '#';
    }
    free(text);
    return count;
}

static inline void rules_check_refusal(const struct error *error)
{
    files_require(strncmp(error->message, fuzz_path, strlen(fuzz_path)) == 0);
    files_require(strpbrk(error->message, "\r\n") == NULL);
}

/* A name or a pattern is a trimmed part of one line of the file. */
static inline void rules_check_text(const char *text, const char *file)
{
    size_t length = strlen(text);

    files_require(length > 0 && strstr(file, text) != NULL);
    files_require(!isspace((unsigned char)text[0]) && !isspace((unsigned char)text[length - 1]));
    files_require(strpbrk(text, "\r\n") == NULL);
}

/* pattern_matches, checked against fnmatch. */
static inline bool rules_matches(const char *pattern, const char *text)
{
    char *glob = memory_allocate(2 * strlen(pattern) + 3, 1), *end = glob;
    const char *next = pattern + (*pattern == '^');

    if (*pattern != '^')
        *end++ = '*';
    for (; *next != '\0' && strcmp(next, "$") != 0; next++) {
        if (*next != '*')
            *end++ = '\\';
        *end++ = *next;
    }
    if (*next == '\0')
        *end = '*';

    bool matches = fnmatch(glob, text, 0) == 0;

    files_require(pattern_matches(pattern, text) == matches);
    free(glob);
    return matches;
}

#endif
