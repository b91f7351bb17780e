/* Which processes a reader looks at: --only and --running. */
#ifndef NMT_PROFILE_SELECTION_H
#define NMT_PROFILE_SELECTION_H

#include "base/error.h"
#include "base/pattern.h"
#include "profile/profile.h"

/* Zeroed, it takes every process. */
struct selection {
    /* Each is a whole base name, in which * stands for any bytes. It may be the executable's, with
     * or without its version and build hash, or the one by which the process was started. */
    struct patterns programs;
    bool is_running; /* none that has ended */
};

static inline bool selection_is_all(const struct selection *selection)
{
    return selection->programs.count == 0 && !selection->is_running;
}

/* A process that was lost at an exec is also taken for the program that it became, so that no gate
 * passes without that one. */
bool selection_takes(const struct selection *selection, const struct profile_process *process);

/* Fails if one of the programs, or the selection as a whole, takes none of the processes. */
bool selection_check(const struct selection *selection, const struct profile *all,
                     const char *where, struct error *error);

/* Gives `sum`, which has some of the processes of `all`, the others' counts of untracked children
 * and missing reports. Those have no name, so any of them may be one that was asked for. */
void selection_carry_doubts(struct profile *sum, const struct profile *all);

/* A text that is equal for processes which no selection tells apart. The caller frees it. */
char *selection_class_of(const struct profile_process *process);

#endif
