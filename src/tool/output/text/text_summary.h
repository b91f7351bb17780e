/* The total and the categories of a text report. */
#ifndef NMT_OUTPUT_TEXT_TEXT_SUMMARY_H
#define NMT_OUTPUT_TEXT_TEXT_SUMMARY_H

#include "output/text/text_page.h"

void text_summary_total(const struct text_page *page);

/* At most `top` of them, and a line that counts the rest. */
void text_summary_categories(const struct text_page *page, size_t top);

#endif
