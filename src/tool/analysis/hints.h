/* The setting of a runtime, or of nmt for it, that would make a report say more.
 * Ruby 3.1 has none: it writes no perf map, and its blocks already come from malloc. */
#ifndef NMT_ANALYSIS_HINTS_H
#define NMT_ANALYSIS_HINTS_H

#include "analysis/notes.h"

/* Adds a note for each setting that would help with much of the profile's memory. */
void hints_add_notes(struct notes *notes, const struct profile *profile);

#endif
