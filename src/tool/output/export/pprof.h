/* A gzipped pprof heap profile, with its frames named (docs/exports.md). */
#ifndef NMT_OUTPUT_EXPORT_PPROF_H
#define NMT_OUTPUT_EXPORT_PPROF_H

#include "output/report.h"

/* The frames' text is not used. */
void pprof_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
