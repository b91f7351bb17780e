/* What a reader must know before trusting a report: all that makes its figures incomplete, and why
 * frames have no names. Each cause is said once, however many processes it concerns. */
#ifndef NMT_ANALYSIS_NOTES_H
#define NMT_ANALYSIS_NOTES_H

#include "query/view.h"

struct note {
    const char *code;  /* for scripts; docs/reports.md lists them */
    char *text;        /* may quote users' text */
    bool hides_growth; /* memory could grow unseen, so no gate may pass */
};

struct notes {
    struct note *items;
    size_t count, capacity;
};

struct notes notes_collect(const struct view *view);
void notes_free(struct notes *notes);

#endif
