/* Reports as text, in the layout of HotSpot's Native Memory Tracking. */
#ifndef NMT_OUTPUT_TEXT_TEXT_H
#define NMT_OUTPUT_TEXT_TEXT_H

#include "output/report.h"
#include "query/view.h"

enum { TEXT_SITE_INDENT = 29 /* of the figures under a stack, as in jcmd */ };

frame_formatter text_format_frame;

/* The frames of a listed site. */
void text_write_stack(FILE *out, const struct view_site *site);

/* The view's frames must have been formatted by text_format_frame. */
void text_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
