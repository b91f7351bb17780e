/* Finds the route of the current stack, if its frames are of the usual kinds. It reads what a walk
 * would, but asks the shared tables only about calls that the thread has not passed lately.
 *
 * Looking a call up waits for the one before, and mostly misses the nearest cache. But the outer
 * frames are usually those of the last stack. So that one's calls are kept in order, in a ring, and
 * from where the stack joins it they are only compared. */
#ifndef NMT_TRACK_RETRACE_H
#define NMT_TRACK_RETRACE_H

#include "track/calls.h"
#include "unwind/hints.h"

/* Private. A call, and what is known of the caller's frame. All follows from the first two fields,
 * so a passage is right wherever those match. */
struct passage {
    uintptr_t address; /* 0 if empty */
    uint32_t callee, caller;
    uint32_t number; /* 0 for our frame at the base of a thread, which is hidden */
    uint32_t words;  /* UINT32_MAX, which is past any stack, unless the way is plain */
    uint8_t bits;    /* of the number */
    uint8_t saved;   /* as a rule's saved_frame_register */
    uint8_t link;    /* as its saved_link */
    uint8_t way;
    uint8_t end;       /* of a stack that ends here */
    bool is_generated; /* and so not plain */
};

enum { RETRACE_RING = 64, RETRACE_PLACES = 512 };

/* One thread owns it. */
struct retracer {
    struct hints recent;                 /* of passages */
    uint8_t position_of[RETRACE_PLACES]; /* in the ring, by a frame's place on the stack */
    alignas(64) struct passage ring[RETRACE_RING];
};

/* False if memory ran out. */
bool retrace_start(struct retracer *retracer);

/* False if only a walk can tell: for a signal frame, and for a new call unless it and all before it
 * are plain and within the known bounds. The extent must always be the same, and skip nothing.
 * `path` is scratch space. */
bool retrace(struct retracer *retracer, struct cpu_caller caller, struct bounds_stack *stack,
             const struct walk_extent *extent, struct route *route, char path[LEDGER_MAX_TEXT]);

/* Call after an unload. */
void retrace_forget(struct retracer *retracer);

#endif
