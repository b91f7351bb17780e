/* Whole numbers, as users write them. */
#ifndef NMT_BASE_NUMBER_H
#define NMT_BASE_NUMBER_H

#include "format/decimal.h"

#include <stdbool.h>

/* Whether the text is digits alone, and their value is within the bounds. */
static inline bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *number)
{
    const char *end = decimal_parse(text, number);

    return end != NULL && *end == '\0' && *number >= least && *number <= most;
}

#endif
