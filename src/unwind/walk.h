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
    bool all_noted; /* every frame's rule has `noted` set */
    uint16_t word_count;
    uint16_t object_count;
    uint64_t words[WALK_MAX_WORDS];      /* the last is STEPS_DONE */
    object_id objects[LEDGER_MAX_DEPTH]; /* each object that has a frame, once */
};

struct walk_extent {
    uint32_t depth;
    bool ends_at_category; /* at the first frame outside libc and the C++ runtime */
};

/* Keeps frames from `caller` outwards. The tracker's own are left out. */
void walk_stack(struct walk *walk, struct cpu_caller caller, struct bounds_stack *stack,
                struct walk_extent extent);

#endif
