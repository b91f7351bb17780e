/* The top of every text report: which processes, how they ended, and the notes. */
#ifndef NMT_OUTPUT_TEXT_TEXT_HEADING_H
#define NMT_OUTPUT_TEXT_TEXT_HEADING_H

#include "output/report.h"
#include "query/view.h"

void text_heading_write(FILE *out, const struct view *view, enum scale scale);

/* Its lines before the notes. */
void text_heading_write_processes(FILE *out, const struct view *view, enum scale scale);

#endif
