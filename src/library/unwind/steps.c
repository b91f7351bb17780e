#include "unwind/steps.h"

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
        else if (address == STEPS_DONE ||
                 !bounds_read(&bounds, base + slot * sizeof base, &found) || found != address)
            return (struct steps_stop){step, found};
    }
}
