/* The HTML report's chart: a run's memory by category over time, from a folder's snapshots. */
#ifndef NMT_OUTPUT_HTML_HTML_HISTORY_H
#define NMT_OUTPUT_HTML_HTML_HISTORY_H

#include <stdio.h>

#include "query/focus.h"

/* Writes the member "history", after a comma. A damaged snapshot ends the chart, and its error
 * goes on the page: the rest of the report does not depend on it. */
void html_history_write(FILE *out, const char *folder, uint64_t run, const struct focus *focus);

#endif
