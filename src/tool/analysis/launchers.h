/* The system's shells and perl lose a few blocks of their own, which nobody who only starts a test
 * with them can mend. */
#ifndef NMT_ANALYSIS_LAUNCHERS_H
#define NMT_ANALYSIS_LAUNCHERS_H

#include "analysis/leaks.h"

/* The verdict on a run in which no program was chosen. It is no leak if each stack that lost a
 * block lies wholly in such a program and in libc. Says so, or else points to --only. */
enum leaks_verdict launchers_judge(const struct analysis *analysis);

#endif
