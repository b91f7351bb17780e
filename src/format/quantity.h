/* Sizes, durations and percentages as people type them: a decimal number, which may have a
 * fraction, and a unit in any letter case, with blanks anywhere around the two. Signs, exponents
 * and commas are refused, and so is a result past 2^64 - 1. The result is rounded down.
 *
 * Each function leaves its result alone if it returns false. None allocates or uses the locale. */
#ifndef NMT_FORMAT_QUANTITY_H
#define NMT_FORMAT_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

/* 4096, 4096B, 512k, 512KB, 1.5GiB, up to T. Every unit is a power of 1024. A number with no unit
 * is whole. */
bool quantity_parse_size(const char *text, uint64_t *bytes);

/* 500ms, 30s, 5m, 2h, 7d, 1w, or spelled out: 5min, 2 hours. The unit is required. Note that 5m is
 * a size too: a setting that takes either must choose. */
bool quantity_parse_duration(const char *text, uint64_t *nanoseconds);

/* 5% is 50000 millionths. The % is required. */
bool quantity_parse_percentage(const char *text, uint64_t *millionths);

/* A whole number with no unit. */
bool quantity_parse_count(const char *text, uint64_t *count);

#endif
