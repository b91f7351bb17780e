/* Reads what the program has told the library for a scan. Ignored blocks come with blocks_read. */
#ifndef NMT_INSPECT_LEAKS_ANNOTATIONS_H
#define NMT_INSPECT_LEAKS_ANNOTATIONS_H

#include "inspect/leaks/scan_state.h"

/* After roots_find. Adds the root regions and the signal stacks, and sets `suppressions` and
 * `bare_counts`. */
void annotations_read(struct scan_state *state);

#endif
