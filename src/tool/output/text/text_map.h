/* The virtual memory map of a text report. */
#ifndef NMT_OUTPUT_TEXT_TEXT_MAP_H
#define NMT_OUTPUT_TEXT_TEXT_MAP_H

#include "output/text/text_page.h"

/* Writes nothing if the view has no regions. */
void text_map_write(const struct text_page *page);

#endif
