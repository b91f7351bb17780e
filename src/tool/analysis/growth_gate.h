/* The growth gate: whether a diff shows more growth than --fail-over allows (docs/diffs.md). */
#ifndef NMT_ANALYSIS_GROWTH_GATE_H
#define NMT_ANALYSIS_GROWTH_GATE_H

#include "base/error.h"
#include "query/view.h"

struct growth_gate {
    const char *text; /* as typed */
    bool is_percentage;
    bool with_mappings; /* judges committed mappings and stacks too, and not the heap alone */
    uint64_t value;     /* bytes, or millionths */
};

/* A size or a percentage. `text` must outlive the limit. */
bool growth_gate_parse(const char *text, struct growth_gate *limit);

/* Fails if the diff lacks something in which growth could hide, so that it must not pass. */
bool growth_gate_can_judge(const struct view *view, bool with_mappings, struct error *error);

/* True if neither the total nor any site, listed or not, grew by more than the limit and
 * what sampling can explain. Otherwise names those that did on `out`. */
bool growth_gate_holds(const struct growth_gate *limit, const struct view *view, FILE *out);

#endif
