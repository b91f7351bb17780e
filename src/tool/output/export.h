/* What the formats for other tools have in common (docs/exports.md). */
#ifndef NMT_OUTPUT_EXPORT_H
#define NMT_OUTPUT_EXPORT_H

#include "query/view.h"

/* The text as printable_write gives it: other tools print names as they are. Free the result. */
char *export_text(const char *text);

/* The same for one call of a frame: its function, or else MODULE+0xOFFSET. */
char *export_call_name(const struct cached_frame *frame, size_t call);

/* One site with no frames and the category "[other]", for the heap sites that are not listed. */
struct view_site export_other_site(const struct view *view);

#endif
