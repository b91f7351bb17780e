/* The report as one web page that needs nothing else.
 *
 * The page's markup, style and code are in page/, and are the same in every report. All that is
 * particular to a report is one JSON value, which page/model.js describes. */
#ifndef NMT_OUTPUT_HTML_HTML_H
#define NMT_OUTPUT_HTML_HTML_H

#include "analysis/analysis.h"
#include "output/json/writer.h"
#include "output/printer.h"

void html_write(struct printer *printer, const struct analysis *analysis);

/* For that: the members lists, calls, ends and texts. */
void html_put_sites(struct json_writer *json, const struct table *table);

#endif
