/* A stack written as the steps that recognise it again, one word each.
 *
 * `base` starts at the slot that holds the first return address. A word is an address, a flag and a
 * slot, and usually says: base[slot] must equal the address. Each check settles which rule the next
 * frame has, and so where the next check must look. Steps that all pass have therefore read exactly
 * what a walk would, and the stack is the same one. A step may run only if all before it passed.
 *
 * Where a frame's size is not fixed, the step follows the saved frame register as the walk did. So
 * the steps depend on the return addresses alone: one list serves every thread and every alloca. */
#ifndef NMT_UNWIND_STEPS_H
#define NMT_UNWIND_STEPS_H

#include "format/ledger.h"
#include "sys/cpu.h"
#include "unwind/bounds.h"

enum {
    /* base = base[slot], and then base[1] must equal the address. */
    STEPS_FOLLOW = 1 << 15,
    STEPS_SLOT_MASK = STEPS_FOLLOW - 1,
    /* As the slot to follow: the frame register that the first caller had. */
    STEPS_SLOT_AT_START = STEPS_SLOT_MASK,
    STEPS_MAX_SLOT = STEPS_SLOT_AT_START - 1,

    /* In place of an address. */
    STEPS_NO_CHECK = LEDGER_NEXT_IS_EXACT + 1, /* only follows; without the flag, base += slot */
    STEPS_DONE,                                /* has slot 0, where its check can never pass */
    STEPS_GUARD, /* likewise; from here on, each read has to be within bounds */
    /* Stands for steps_thread_start. The frames after it are the same in every thread, so if it
     * passes, the stack is known. */
    STEPS_THREAD_START,
};

/* The return address in the tracker's frame at the base of a thread; 0 before the first thread. */
extern INTERNAL _Atomic uintptr_t steps_thread_start;

enum steps_kind {
    STEPS_PLAIN,   /* only checks, and the stack ended soundly, so every slot is in a live frame */
    STEPS_GUARDED, /* as those up to a STEPS_GUARD */
    STEPS_USELESS, /* signal frames and the like: the words only list the frames */
};

static inline uint64_t steps_word(uintptr_t address, uintptr_t slot)
{
    return (uint64_t)address << LEDGER_WORD_SHIFT | slot;
}

static inline uintptr_t steps_address(uint64_t word)
{
    return word >> LEDGER_WORD_SHIFT;
}

/* The step at which a run stopped, which is STEPS_DONE if the stack matched, and what it found. */
struct steps_stop {
    const uint64_t *step;
    uintptr_t found;
};

static inline bool steps_matched(struct steps_stop stop)
{
    return *stop.step == steps_word(STEPS_DONE, 0);
}

/* No load waits for another, which is what makes this several times faster than a walk. */
ALWAYS_INLINE struct steps_stop steps_run_plain(const uint64_t *step, const uintptr_t *base)
{
    for (;; step += 4) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            uintptr_t found = base[(uint16_t)step[i]];

            if (unlikely(found != steps_address(step[i])))
                return (struct steps_stop){step + i, found};
        }
    }
}

/* From the step after STEPS_GUARD. */
struct steps_stop steps_run_guarded(const uint64_t *step, struct cpu_caller caller,
                                    struct bounds_stack *stack);

ALWAYS_INLINE struct steps_stop steps_run(const uint64_t *steps, struct cpu_caller caller,
                                          struct bounds_stack *stack)
{
    struct steps_stop stop = steps_run_plain(steps, caller.return_slot);

    if (*stop.step == steps_word(STEPS_GUARD, 0))
        return steps_run_guarded(stop.step + 1, caller, stack);
    return stop;
}

#endif
