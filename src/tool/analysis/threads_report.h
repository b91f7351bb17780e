/* Prints the stacks of threads and fibers, as text or JSON; docs/threads.md describes both. */
#ifndef NMT_ANALYSIS_THREADS_REPORT_H
#define NMT_ANALYSIS_THREADS_REPORT_H

#include "output/report.h"
#include "profile/thread_dump.h"

/* Of the options, only the format and the focus count. */
void threads_report_write(FILE *out, const struct thread_dump *dump,
                          const struct report_options *options, bool shows_inlined);

#endif
