/* Prometheus's text format. It wants the lines of one metric together, so those of several
 * processes are gathered in a page first. */
#ifndef NMT_OUTPUT_EXPORT_PROMETHEUS_H
#define NMT_OUTPUT_EXPORT_PROMETHEUS_H

#include "analysis/analysis.h"
#include "output/printer.h"

/* How many sites, and how many categories, have a series of their own unless `top` is set. */
enum { PROMETHEUS_DEFAULT_TOP = 20 };

struct prometheus_page;

struct prometheus_page *prometheus_open(void);
void prometheus_close(struct prometheus_page *page); /* accepts NULL */

/* `pid` is our id for a lone process, or 0 if it is in a namespace that we cannot see. The
 * printer's stream is not used. */
void prometheus_add(struct prometheus_page *page, struct printer *printer,
                    const struct analysis *analysis, int pid);

/* With `have_ended`, it says that none of the processes runs any more. A `writer` above 1
 * becomes a label of every series, so that pages which are read together share none. */
void prometheus_write_page(FILE *out, const struct prometheus_page *page, bool have_ended,
                           int writer);

/* A page of one analysis. */
void prometheus_write(struct printer *printer, const struct analysis *analysis);

#endif
