/* Symbols, paths and commands may hold any bytes. These functions keep them text: whatever is not
 * UTF-8 becomes U+FFFD, and for a terminal each control character becomes an escape like \x1b. */
#ifndef NMT_BASE_PRINTABLE_H
#define NMT_BASE_PRINTABLE_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

void printable_write(FILE *out, const char *text);

/* Formats, writes the result as printable_write does, and ends the line. */
__attribute__((format(printf, 2, 3))) void printable_line(FILE *out, const char *format, ...);
__attribute__((format(printf, 2, 0))) void printable_vline(FILE *out, const char *format,
                                                           va_list values);

/* The ending of a noun that is counted. */
static inline const char *printable_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* What printable_write would write. The caller frees it. */
char *printable_copy(const char *text);

/* Valid UTF-8 with control characters kept, for formats that escape them in their own way. The
 * caller frees it. */
char *printable_utf8(const char *text);

#endif
