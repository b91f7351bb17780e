/* Finds the parts of stacks that calls have returned from: below a thread's stack pointer, and all
 * the frames of a thread that has ended. Their stale words would hide most leaks.
 *
 * A stack whose bounds are not known for sure has no such part. */
#ifndef NMT_INSPECT_LEAKS_DEAD_STACK_H
#define NMT_INSPECT_LEAKS_DEAD_STACK_H

#include "inspect/leaks/scan_state.h"

void dead_stack_find(struct scan_state *state);

#endif
