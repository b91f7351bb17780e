/* Prints where a process's resident memory is (docs/mappings.md). */
#ifndef NMT_ANALYSIS_RSS_REPORT_H
#define NMT_ANALYSIS_RSS_REPORT_H

#include "output/report.h"
#include "profile/residency.h"

/* `residency` was measured with `profile`. Of the options, the format, the scale, the hidden frames
 * and `top`, which bounds each list, apply. The caller checks the stream for write errors. */
void rss_report_write(FILE *out, const struct profile *profile, const struct residency *residency,
                      const struct report_options *options);

#endif
