/* Finds the route of the current stack, if all its calls are known. It reads what a walk would, but
 * most of a stack is as it was a moment ago. So each call that a thread has lately passed remembers
 * which came next, and the tables are asked only where the stack has changed. */
#ifndef NMT_TRACK_RETRACE_H
#define NMT_TRACK_RETRACE_H

#include "track/calls.h"
#include "unwind/hints.h"

/* `recent` is the thread's own. False if memory ran out. */
bool retrace_start(struct hints *recent);

/* False if only a walk can tell, as for a new call or a signal frame. The extent must always be the
 * same, and skip nothing. */
bool retrace(struct hints *recent, struct cpu_caller caller, struct bounds_stack *stack,
             const struct walk_extent *extent, struct route *route);

/* Call after an unload. */
void retrace_forget(struct hints *recent);

#endif
