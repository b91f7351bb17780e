/* Decimal numbers without locale, errno or stdio, none of which is safe inside malloc. */
#ifndef NMT_FORMAT_DECIMAL_H
#define NMT_FORMAT_DECIMAL_H

#include <stddef.h>
#include <stdint.h>

enum { DECIMAL_MAX = 21 };

/* Writes at most DECIMAL_MAX bytes, and returns the place of the terminator. */
static inline char *decimal_format(char *text, uint64_t value)
{
    char *end = text + 1;

    for (uint64_t rest = value / 10; rest != 0; rest /= 10)
        end++;
    *end = '\0';
    for (char *digit = end; digit > text; value /= 10)
        *--digit = (char)('0' + value % 10);
    return end;
}

/* Returns the first byte past the digits; NULL if there is none, or if they overflow. */
static inline const char *decimal_parse(const char *text, uint64_t *value)
{
    const char *start = text;

    for (*value = 0; *text >= '0' && *text <= '9'; text++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *text - '0', value))
            return NULL;
    }
    return text == start ? NULL : text;
}

#endif
