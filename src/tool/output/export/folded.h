/* Folded stacks, for flame graph tools (docs/exports.md). */
#ifndef NMT_OUTPUT_EXPORT_FOLDED_H
#define NMT_OUTPUT_EXPORT_FOLDED_H

#include "output/report.h"

/* The frame's calls, outermost first, with semicolons between them. */
void folded_format_frame(FILE *out, const struct cached_frame *frame);

/* The innermost `most` frames of a listed site, outermost first; its category if it has none. The
 * view's frames must be those of folded_format_frame. */
void folded_write_stack(FILE *out, const struct view_site *site, size_t most);

void folded_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
