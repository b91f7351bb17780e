/* A view of leaks as text: the verdict, the processes and notes, then the sites that lost blocks.
 */
#ifndef NMT_OUTPUT_TEXT_TEXT_LEAKS_H
#define NMT_OUTPUT_TEXT_TEXT_LEAKS_H

#include "output/text/text_page.h"

void text_leaks_write(const struct text_page *page);

#endif
