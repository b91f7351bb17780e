/* Steps through code that has no unwind data, by its frame pointer. JITs keep one: V8 always, and
 * HotSpot with -XX:+PreserveFramePointer. Other code uses the register for anything, so the step is
 * taken only if it leads to a plausible frame.
 *
 * With a link register, a frame pointer need not point to the top of its frame, and so does not
 * give the caller's stack pointer. The cursor is then adrift, until a frame that has unwind data
 * has been left by its frame pointer too. */
#ifndef NMT_UNWIND_FOLLOW_H
#define NMT_UNWIND_FOLLOW_H

#include "unwind/cursor.h"

static inline bool follow_is_needed(const struct cursor *cursor, union rule rule)
{
    return rule.kind == RULE_NO_DATA || (CPU_HAS_LINK_REGISTER && cursor->is_adrift);
}

/* Where it is needed: the rule by which to leave the frame, which is RULE_NO_DATA if the frame
 * pointer cannot be trusted here. */
union rule follow_frame_pointer(struct cursor *cursor, union rule rule);

#endif
