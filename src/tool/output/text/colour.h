/* Colour in text reports. Only the standard output and error get it, and only if they are a
 * terminal, NO_COLOR is unset or empty, and TERM is set and not "dumb". On any other stream these
 * functions do nothing. Colours do not nest. */
#ifndef NMT_OUTPUT_TEXT_COLOUR_H
#define NMT_OUTPUT_TEXT_COLOUR_H

#include <stdio.h>

enum colour { COLOUR_PLAIN, COLOUR_STRONG, COLOUR_NAME, COLOUR_NOTE, COLOUR_GROWTH, COLOUR_LOSS };

/* Holds until the next call; each line should end as COLOUR_PLAIN. */
void colour_set(FILE *out, enum colour colour);

/* As printable_write, in that colour. */
void colour_write(FILE *out, enum colour colour, const char *text);

#endif
