/* Byte counts as text reports write them. */
#ifndef NMT_BASE_SCALE_H
#define NMT_BASE_SCALE_H

#include <stdbool.h>
#include <stdint.h>

enum scale { SCALE_KB, SCALE_B, SCALE_MB, SCALE_GB };

struct scale_text {
    char text[24];
};

/* How many bytes the unit has. */
uint64_t scale_unit(enum scale scale);

/* "12KB", rounded to the nearest. Less than one unit takes a smaller unit, so that only nothing
 * reads as 0. */
struct scale_text scale_format(uint64_t bytes, enum scale scale);

/* The same, rounded up: for a bound. */
struct scale_text scale_format_bound(uint64_t bytes, enum scale scale);

/* Reads B, KB, MB or GB in any letter case, and K or KiB for KB and so on. */
bool scale_parse(const char *text, enum scale *scale);

#endif
