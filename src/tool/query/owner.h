/* Finds whose line a stack is. Its owner is the innermost call in the user's own code that is no
 * allocator wrapper. Where there is none, it is the innermost named call outside the runtimes. An
 * interpreter is a runtime in the stacks that have its language's frames.
 *
 * Each call is judged by what a snapshot keeps of it, and never by a figure. So a stack has the
 * same owner in every report. */
#ifndef NMT_QUERY_OWNER_H
#define NMT_QUERY_OWNER_H

#include "query/focus.h"

/* One call of a recorded stack. */
struct owner_call {
    uint32_t index; /* in the stack's locations */
    uint32_t call;  /* at that location, from the innermost */
};

/* Judges the stacks of one profile, which may grow meanwhile. The arguments must outlive the
 * result. */
struct owner_judge;

struct owner_judge *owner_open(const struct focus *focus, const struct profile *profile,
                               struct symbolizer *symbolizer);
void owner_close(struct owner_judge *judge);

struct owner {
    enum owner_kind {
        OWNER_NONE,      /* `at` is the best that stands for the stack, if it has any location */
        OWNER_INSTALLED, /* the stack has none of the user's code */
        OWNER_USER,
    } kind;
    struct owner_call at;
};

struct owner owner_of(struct owner_judge *judge, const struct profile_site *site);

/* Whether the call lies in a runtime, or --hide names it. */
bool owner_is_runtime(struct owner_judge *judge, const struct profile_site *site,
                      struct owner_call at);

/* Moves on to the next caller that has a name and lies outside the runtimes; false if none does. */
bool owner_next_caller(struct owner_judge *judge, const struct profile_site *site,
                       struct owner_call *at);

#endif
