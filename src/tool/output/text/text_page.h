/* The figures of a text report. In a diff, one that changed is followed by the change. */
#ifndef NMT_OUTPUT_TEXT_TEXT_PAGE_H
#define NMT_OUTPUT_TEXT_TEXT_PAGE_H

#include "output/report.h"

struct text_page {
    FILE *out;
    const struct view *view;
    enum scale scale;
};

/* What a report leaves out. */
struct text_omitted {
    size_t count;
    struct profile_amount live, before;
};

/* How the figures of each part begin: "(malloc=". */
extern const char *const text_page_labels[USAGE_PART_COUNT];

/* " +3KB", or nothing. */
void text_page_change(const struct text_page *page, uint64_t before, uint64_t now);
/* "LABEL12KB +3KB" */
void text_page_bytes(const struct text_page *page, const char *label, uint64_t before,
                     uint64_t now);
/* " #4 +1" */
void text_page_count(const struct text_page *page, uint64_t before, uint64_t now);
/* "LABEL12KB +3KB #4 +1" */
void text_page_amount(const struct text_page *page, const char *label, struct profile_amount before,
                      struct profile_amount now);
/* "LABELreserved=12KB +3KB, committed=8KB" */
void text_page_reserved(const struct text_page *page, const char *label,
                        const struct profile_figures *before, const struct profile_figures *now);

/* " (estimate ±3KB, change ±4KB)", or nothing if the view is exact. */
void text_page_margin(const struct text_page *page, const struct profile_figures *before,
                      const struct profile_figures *now);
/* As text_page_amount for what was allocated in all, with its error. */
void text_page_allocated(const struct text_page *page, const char *label,
                         const struct profile_figures *before, const struct profile_figures *now);

/* Ends a line of heap figures with their error, what they were at the peak, and what --sort asks
 * for. */
void text_page_remarks(const struct text_page *page, const struct profile_figures *before,
                       const struct profile_figures *now);

void text_page_omit(struct text_omitted *omitted, struct profile_amount before,
                    struct profile_amount live);
/* A line that counts them, if there are any. */
void text_page_omitted(const struct text_page *page, struct text_omitted omitted,
                       const char *singular, const char *plural);

#endif
