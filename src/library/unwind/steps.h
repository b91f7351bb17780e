/* A stack written as the steps that recognise it again.
 *
 * `base` starts as cpu_caller_base, where slot 0 stands for the first return address. A step
 * usually says: base[slot] must equal the address. Each check settles which rule the next frame
 * has, and so where the next check must look. Steps that all pass have therefore read exactly what
 * a walk would, and the stack is the same one. A step may run only if all before it passed.
 *
 * Where a frame's size is not fixed, the step follows the saved frame register as the walk did. So
 * the steps depend on the return addresses alone: one list serves every thread and every alloca. */
#ifndef NMT_UNWIND_STEPS_H
#define NMT_UNWIND_STEPS_H

#include "sys/cpu.h"
#include "unwind/bounds.h"

enum {
    /* base = base[slot], and then base[1] must equal the address. */
    STEPS_FOLLOW = 1 << 30,
    STEPS_SLOT_MASK = STEPS_FOLLOW - 1,
    /* As the slot to follow: the frame register that the first caller had. */
    STEPS_SLOT_AT_START = STEPS_SLOT_MASK,
    STEPS_MAX_SLOT = STEPS_SLOT_AT_START - 1,

    /* In place of an address. None is a multiple of 4, as a signed return address always is. */
    STEPS_NO_CHECK = 1, /* only follows */
    STEPS_DONE,         /* has slot 0, where its check can never pass */
    /* Likewise, and its own index is added to it, in units. Before it come only checks of slots in
     * live frames; after it, each read has to be within bounds. */
    STEPS_GUARD,
    STEPS_GUARD_UNIT = 4,
};

/* The return address in the tracker's frame at the base of a thread; 0 before the first thread. The
 * frames after it are the same in every thread, so steps end there. */
extern INTERNAL _Atomic uintptr_t steps_thread_start;

struct __attribute__((packed, aligned(4))) step {
    uint32_t slot;
    uintptr_t address;
};

/* Runs steps up to the first that fails, and returns its address. No load waits for another, which
 * is what makes this several times faster than a walk. */
ALWAYS_INLINE uintptr_t steps_run_plain(const struct step *step, struct cpu_caller caller)
{
    const uintptr_t *base = cpu_caller_base(caller);

    if (CPU_HAS_LINK_REGISTER && unlikely(step++->address != cpu_caller_pc(caller)))
        return step[-1].address;
    for (;; step += 36) {
#pragma GCC unroll 36
        for (int i = 0; i < 36; i++) {
            uintptr_t address = step[i].address;

            if (unlikely(cpu_return_address(base[step[i].slot]) != address))
                return address;
        }
    }
}

/* Whether the stack matches, given what steps_run_plain returned. */
bool steps_finish(const struct step *steps, uintptr_t stop, struct cpu_caller caller,
                  struct bounds_stack *stack);

/* Where a stack parts from a list of steps. */
struct steps_parting {
    const struct step *step; /* NULL if it matches them all */
    uintptr_t found;         /* in place of that step's address; 0 if it could not be read */
};

/* Runs all steps. Slower than the two above. */
struct steps_parting steps_run(const struct step *steps, struct cpu_caller caller,
                               struct bounds_stack *stack);

#endif
