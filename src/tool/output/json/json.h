/* Reports as JSON; docs/reports.md lists every key. Sites are streamed, one to a line. */
#ifndef NMT_OUTPUT_JSON_JSON_H
#define NMT_OUTPUT_JSON_JSON_H

#include "output/report.h"
#include "query/view.h"

frame_formatter json_report_format_frame;

/* The view's frames must have been formatted by json_report_format_frame. */
void json_report_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
