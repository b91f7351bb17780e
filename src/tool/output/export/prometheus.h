/* Prometheus's text format (docs/exports.md). It wants the lines of one metric together, so those
 * of several processes are gathered in a page first. */
#ifndef NMT_OUTPUT_EXPORT_PROMETHEUS_H
#define NMT_OUTPUT_EXPORT_PROMETHEUS_H

#include "output/report.h"

/* How many sites, and how many categories, have a series of their own unless `top` is set. */
enum { PROMETHEUS_DEFAULT_TOP = 20 };

struct prometheus_page;

struct prometheus_page *prometheus_open(void);
void prometheus_close(struct prometheus_page *page); /* accepts NULL */

/* Adds one running process, which the options must suit (report_check). `pid` is our id for it, or
 * 0 if it is in a namespace that we cannot see. */
void prometheus_add(struct prometheus_page *page, const struct profile *profile, int pid,
                    const struct report_options *options);

/* With `have_ended`, it says that none of the processes runs any more. */
void prometheus_write_page(FILE *out, const struct prometheus_page *page, bool have_ended);

/* A page of one view. */
void prometheus_write(FILE *out, const struct view *view, const struct report_options *options);

#endif
