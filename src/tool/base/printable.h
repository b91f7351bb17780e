/* Symbols, paths and commands may hold any bytes. These functions keep them text: whatever is not
 * UTF-8 becomes U+FFFD, and for a terminal each control character becomes an escape like \x1b. */
#ifndef NMT_BASE_PRINTABLE_H
#define NMT_BASE_PRINTABLE_H

#include <stdarg.h>
#include <stdio.h>

void printable_write(FILE *out, const char *text);

/* Formats, writes the result as printable_write does, and ends the line. */
__attribute__((format(printf, 2, 3))) void printable_line(FILE *out, const char *format, ...);
__attribute__((format(printf, 2, 0))) void printable_vline(FILE *out, const char *format,
                                                           va_list values);

/* Valid UTF-8 with control characters kept, for formats that escape them in their own way. The
 * caller frees it; NULL if there is no memory. */
char *printable_utf8(const char *text);

#endif
