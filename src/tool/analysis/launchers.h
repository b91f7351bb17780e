/* The system's shells and perl lose a few blocks of their own, which nobody who only starts a test
 * with them can mend. */
#ifndef NMT_ANALYSIS_LAUNCHERS_H
#define NMT_ANALYSIS_LAUNCHERS_H

#include "query/table.h"

/* Whether each stack that lost a block, and that no suppression hides, lies wholly in such a
 * program and in libc. One frame in a module that it loaded makes this false. */
bool launchers_lost_all(const struct table *table);

#endif
