/* Steps through code that has no unwind data, by its frame pointer. JITs keep one: V8 always, and
 * HotSpot with -XX:+PreserveFramePointer. Other code uses the register for anything, so the step is
 * taken only if it leads to a plausible frame. */
#ifndef NMT_UNWIND_FOLLOW_H
#define NMT_UNWIND_FOLLOW_H

#include "unwind/cursor.h"

/* For a frame whose rule is RULE_NO_DATA: the rule that follows the frame pointer, if that can be
 * trusted here, and otherwise the same rule. */
union rule follow_frame_pointer(struct cursor *cursor, union rule rule);

/* What that gives where it succeeds. */
union rule follow_rule(union rule rule);

#endif
