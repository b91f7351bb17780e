/* Finds the roots by elimination: all written memory is one, unless it is shown to be the
 * allocator's, the tracker's or dead stack. So memory of unknown origin hides leaks but never
 * invents one. Pointers that lie in no memory go straight into the graph's words. */
#ifndef NMT_INSPECT_LEAKS_ROOTS_H
#define NMT_INSPECT_LEAKS_ROOTS_H

#include "inspect/leaks/scan_state.h"

/* After dead_stack_find. Leaves `roots` untidy. */
void roots_find(struct scan_state *state);

/* While a thread starts, its argument lies in a record of the tracker's, and the program's memory
 * and registers point only to that. Call this with each address found there; it adds a word. */
void roots_add_if_launch(struct scan_state *state, uint64_t address);

#endif
