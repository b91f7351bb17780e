/* Walks the calling thread's stack by the rules, and writes it down as steps. */
#ifndef NMT_UNWIND_WALK_H
#define NMT_UNWIND_WALK_H

#include "unwind/objects.h"
#include "unwind/steps.h"

enum { WALK_MAX_WORDS = 2 * LEDGER_MAX_DEPTH + 64 };

/* Too large for the host's stack. */
struct walk {
    enum ledger_end end;
    enum steps_kind kind;
    bool all_noted;     /* every frame's rule has `noted` set */
    bool has_generated; /* some frame is in no object */
    uint16_t word_count;
    uint16_t object_count;
    uint64_t words[WALK_MAX_WORDS];      /* the last is STEPS_DONE */
    object_id objects[LEDGER_MAX_DEPTH]; /* each object that has a frame, once */
};

struct walk_extent {
    uint32_t depth;
    bool ends_at_category; /* at the first frame outside libc and the C++ runtime */
    bool shows_base;       /* keeps our frame at the base of a thread, as trace.h does */
    size_t skip;           /* frames to leave out first */
};

/* Keeps frames from `caller` outwards. The tracker's own are left out. */
void walk_stack(struct walk *walk, struct cpu_caller caller, struct bounds_stack *stack,
                struct walk_extent extent);

/* Lists frames that were found earlier; the first is an instruction, not a return address, if
 * `interrupted`. Their objects must still be loaded. */
void walk_addresses(struct walk *walk, void *const *addresses, size_t count, bool interrupted);

/* Drops all but the frames, so that the result equals what walk_addresses gives for them. */
void walk_keep_frames_only(struct walk *walk);

#endif
