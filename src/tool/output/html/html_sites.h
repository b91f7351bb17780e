/* The sites of the HTML report's data. */
#ifndef NMT_OUTPUT_HTML_HTML_SITES_H
#define NMT_OUTPUT_HTML_HTML_SITES_H

#include "query/view.h"

/* Writes the members "lists", "calls", "ends" and "texts", each after a comma. */
void html_sites_write(FILE *out, const struct view *view);

#endif
