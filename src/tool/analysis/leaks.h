/* The verdict on a view of leaks, for the printers and for the exit status. */
#ifndef NMT_ANALYSIS_LEAKS_H
#define NMT_ANALYSIS_LEAKS_H

#include "query/view.h"

enum leaks_verdict {
    LEAKS_NONE,
    LEAKS_FOUND,
    LEAKS_UNSURE, /* none was found, but one may have been missed */
};

struct leaks_summary {
    enum leaks_verdict verdict;
    bool is_unsure; /* a note says why; leaks may have been found all the same */
    size_t scanned, unscanned;
    uint64_t longest_pause_ns;
};

struct leaks_summary leaks_judge(const struct view *view);

/* A clause; NULL if the process was scanned, or is an image that exec replaced. */
const char *leaks_why_unscanned(const struct profile_process *process);

#endif
