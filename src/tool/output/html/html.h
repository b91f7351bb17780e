/* The report as one web page that needs nothing else (docs/exports.md).
 *
 * The page's markup, style and code are in html/, and are the same in every report. All that is
 * particular to a report is one JSON value, which html/model.js describes. */
#ifndef NMT_OUTPUT_HTML_HTML_H
#define NMT_OUTPUT_HTML_HTML_H

#include "output/report.h"

void html_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
