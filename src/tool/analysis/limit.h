/* The growth gate: whether a diff shows more growth than --fail-over allows (docs/diffs.md). */
#ifndef NMT_ANALYSIS_LIMIT_H
#define NMT_ANALYSIS_LIMIT_H

#include "base/error.h"
#include "query/view.h"

struct limit {
    const char *text; /* as typed */
    bool is_percentage;
    bool with_mappings; /* judges committed mappings and stacks too, and not the heap alone */
    uint64_t value;     /* bytes, or millionths */
};

/* A size or a percentage. `text` must outlive the limit. */
bool limit_parse(const char *text, struct limit *limit);

/* Fails if the diff lacks something in which growth could hide, so that it must not pass. */
bool limit_can_judge(const struct view *view, bool with_mappings, struct error *error);

/* True if neither the total nor any site, listed or not, grew by more than the limit and
 * what sampling can explain. Otherwise names those that did on `out`. */
bool limit_holds(const struct limit *limit, const struct view *view, FILE *out);

#endif
