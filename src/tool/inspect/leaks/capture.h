/* Copies out of the roots and the nodes each word that may be a pointer to a node. That is one pass
 * over memory in order; following the pointers takes longer, and waits until the process runs. */
#ifndef NMT_INSPECT_LEAKS_CAPTURE_H
#define NMT_INSPECT_LEAKS_CAPTURE_H

#include "inspect/leaks/scan_state.h"

/* Completes the scan's graph, with the unseen blocks and the dead stacks among its nodes. */
void capture_all(struct scan_state *state);

#endif
