#include "unwind/steps.h"

_Atomic uintptr_t steps_thread_start;

static struct steps_stop stop_at(const uint64_t *step, uintptr_t found)
{
    static const uint64_t done = (uint64_t)STEPS_DONE << LEDGER_WORD_SHIFT;

    if (steps_address(*step) == STEPS_THREAD_START && found == load_relaxed(&steps_thread_start))
        step = &done;
    return (struct steps_stop){step, found};
}

struct steps_stop steps_run_guarded(const uint64_t *step, struct cpu_caller caller,
                                    struct bounds_stack *stack)
{
    uintptr_t base = (uintptr_t)caller.return_slot;
    struct bounds bounds = bounds_around(stack, base);

    for (;; step++) {
        uintptr_t address = steps_address(*step);
        uintptr_t slot = *step & STEPS_SLOT_MASK;
        uintptr_t found = 0;

        if (*step & STEPS_FOLLOW) {
            uintptr_t frame = caller.frame_register;

            if ((slot != STEPS_SLOT_AT_START &&
                 !bounds_read(&bounds, base + slot * sizeof frame, &frame)) ||
                frame <= base)
                return (struct steps_stop){step, 0};
            base = frame;
            slot = address == STEPS_NO_CHECK ? 0 : 1;
        }
        if (unlikely(address == STEPS_NO_CHECK || address == LEDGER_NEXT_IS_EXACT))
            base += slot * sizeof base;
        else if (address == STEPS_DONE || !bounds_read(&bounds, base + slot * sizeof base, &found))
            return (struct steps_stop){step, 0};
        else if (found != address || address == STEPS_THREAD_START)
            return stop_at(step, found);
    }
}
