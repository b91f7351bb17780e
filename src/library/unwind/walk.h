/* Walks the calling thread's stack by the rules, and writes down its frames and its steps. */
#ifndef NMT_UNWIND_WALK_H
#define NMT_UNWIND_WALK_H

#include "unwind/objects.h"
#include "unwind/rule.h"
#include "unwind/steps.h"

/* A frame takes two steps at most. A few more end the list. */
enum { WALK_MAX_STEPS = 2 * LEDGER_MAX_DEPTH + 8 };

struct walk_frame {
    uint64_t address : CPU_ADDRESS_BITS;
    uint64_t object : 16;
};

/* Too large for the host's stack. */
struct walk {
    enum ledger_end end;
    uint16_t frame_count;
    uint16_t step_count;             /* 0 if no steps can describe it, as with a signal frame */
    bool is_exact[LEDGER_MAX_DEPTH]; /* as in struct ledger_call */
    struct walk_frame frames[LEDGER_MAX_DEPTH];
    struct step steps[WALK_MAX_STEPS]; /* the last is STEPS_DONE */
};

struct walk_extent {
    uint32_t depth;
    bool ends_at_category; /* at the first frame outside libc and the C++ runtime */
    bool shows_base;       /* keeps our frame at the base of a thread, as trace.h does */
    size_t skip;           /* frames to leave out first */
};

static inline bool walk_ends_at(struct walk_extent extent, union rule rule)
{
    return extent.ends_at_category && rule.object != 0 && !objects[rule.object]->is_runtime;
}

/* Keeps frames from `caller` outwards. The tracker's own are left out. */
void walk_stack(struct walk *walk, struct cpu_caller caller, struct bounds_stack *stack,
                struct walk_extent extent);

/* Lists frames that were found earlier; the first is an instruction, not a return address, if
 * `interrupted`. Their objects must still be loaded. */
void walk_addresses(struct walk *walk, void *const *addresses, size_t count, bool interrupted);

#endif
