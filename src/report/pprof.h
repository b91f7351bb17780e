/* A gzipped pprof heap profile, with its frames named (docs/exports.md). */
#ifndef NMT_REPORT_PPROF_H
#define NMT_REPORT_PPROF_H

#include "report/report.h"

/* The frames' text is not used. */
void pprof_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
