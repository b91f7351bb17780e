/* What a report looks at: which stacks, from which frame on, and how they are grouped. */
#ifndef NMT_QUERY_FOCUS_H
#define NMT_QUERY_FOCUS_H

#include "base/pattern.h"
#include "query/category_rules.h"
#include "query/suppressions.h"
#include "symbols/symbolize.h"

enum focus_group {
    FOCUS_BY_STACK,
    FOCUS_BY_FUNCTION, /* the first that is not hidden */
    FOCUS_BY_LIBRARY,  /* the category */
    FOCUS_BY_OWNER,    /* the line that owner.h finds */
};

/* Zeroed, it takes every stack and hides the wrappers of wrappers.h. */
struct focus {
    bool show_hidden, hides_inlined;
    struct patterns hide;   /* more functions and libraries to hide */
    struct patterns filter; /* if there are any, only stacks with a frame that matches one */
    struct patterns own;    /* functions, files and modules that are the user's, before any guess */
    enum focus_group group;
    struct category_rules categories;
    struct suppressions suppressions; /* no stack with a frame that matches one */
};

/* Whether a pattern matches the name in full, or as text reports shorten it. NULL matches none. */
bool focus_matches_function(struct patterns patterns, const char *function);

/* Whether a pattern matches the call's function or file, or is its FILE:LINE. */
bool focus_matches_call(struct patterns patterns, const struct profile_frame *call);

/* Where a stack begins to be shown, and what else is hidden of one with a runtime's frames. */
struct focus_start {
    uint32_t location;     /* how many of its locations are hidden whole */
    uint32_t call;         /* how many inlined calls of the next one are hidden */
    uint32_t hidden_count; /* of calls in all */
    uint32_t end;          /* of the locations that are shown */
    unsigned languages;    /* whose machinery is hidden; see focus_skips */
};

/* Applies a focus to the sites of one profile, which may grow meanwhile. Each location is named and
 * judged once, when it is first needed. The arguments must outlive the result. */
struct focus_judge;

struct focus_judge *focus_open(const struct focus *focus, const struct profile *profile,
                               struct symbolizer *symbolizer);
void focus_close(struct focus_judge *judge);

/* Whether the site passes the filter, and no suppression matches it. */
bool focus_accepts(struct focus_judge *judge, const struct profile_site *site);

/* The index of the first suppression that hides the site; their count if none does, or if the
 * filter leaves it out anyway. */
size_t focus_suppression_of(struct focus_judge *judge, const struct profile_site *site);

/* As category_of, but a site that no tag places goes to the first rule that any of its frames
 * matches. */
const char *focus_category_of(struct focus_judge *judge, const struct profile_site *site);

/* Only leading wrappers are hidden. A stack that would lose all its frames loses none of those. */
struct focus_start focus_start_of(struct focus_judge *judge, const struct profile_site *site);

/* As interpreters_served_by, and LEDGER_NATIVE for a frame that is not native. */
enum ledger_language focus_served_by(struct focus_judge *judge, uint32_t location);

/* Whether a location between the start and the end is hidden, since it only runs others. */
static inline bool focus_skips(struct focus_judge *judge, struct focus_start start,
                               uint32_t location)
{
    return start.languages != 0 && (start.languages >> focus_served_by(judge, location) & 1) != 0;
}

#endif
