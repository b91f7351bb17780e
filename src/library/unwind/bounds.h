/* Which stack memory a walk may read. Unwind data can be wrong and a fiber's stack can end
 * anywhere, and there is no fault handler, so a page is read only if it is known to be there. */
#ifndef NMT_UNWIND_BOUNDS_H
#define NMT_UNWIND_BOUNDS_H

#include "sys/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Readable memory. */
struct bounds {
    uintptr_t low, high;
};

/* What is known of the calling thread's own stack, which stays mapped while the thread lives. */
struct bounds_stack {
    struct bounds known;
    uintptr_t floor; /* the stack is known not to reach below this */
};

void bounds_start(struct bounds_stack *stack, bool is_main_thread);

struct bounds bounds_around_slow(struct bounds_stack *stack, uintptr_t stack_pointer);
bool bounds_probe(struct bounds *bounds, uintptr_t address);

/* The bounds for one walk from a stack pointer of the calling thread. */
static inline struct bounds bounds_around(struct bounds_stack *stack, uintptr_t stack_pointer)
{
    if (likely(stack_pointer - stack->known.low < stack->known.high - stack->known.low))
        return stack->known;
    return bounds_around_slow(stack, stack_pointer);
}

enum { BOUNDS_LARGEST_FRAME = 1 << 20 };

/* Whether a frame pointer may be followed from a lower place on the stack. Without unwind data the
 * register may point to anything, which another thread could unmap between a probe and the read. */
static inline bool bounds_can_reach(const struct bounds *bounds, uintptr_t from, uintptr_t frame)
{
    return frame >= from && (likely(frame < bounds->high) || frame - from <= BOUNDS_LARGEST_FRAME);
}

/* Outside the bounds this asks the kernel, and moves them. */
static inline bool bounds_read(struct bounds *bounds, uintptr_t address, uintptr_t *word)
{
    if (unlikely(address % sizeof *word != 0))
        return false;
    if (unlikely(address - bounds->low >= bounds->high - bounds->low) &&
        !bounds_probe(bounds, address))
        return false;
    *word = *(const uintptr_t *)address;
    return true;
}

#endif
