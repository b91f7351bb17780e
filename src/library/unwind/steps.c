#include "unwind/steps.h"

_Atomic uintptr_t steps_thread_start;

static bool run_guarded(const struct step *step, struct cpu_caller caller,
                        struct bounds_stack *stack)
{
    const uintptr_t start = (uintptr_t)cpu_caller_base(caller);
    uintptr_t base = start;
    struct bounds bounds = bounds_around(stack, base);

    for (; step->address != STEPS_DONE; step++) {
        uintptr_t address = step->address;
        uintptr_t slot = step->slot & STEPS_SLOT_MASK;
        uintptr_t found;

        if (step->slot & STEPS_FOLLOW) {
            uintptr_t frame = cpu_caller_frame(caller);

            if ((slot != STEPS_SLOT_AT_START &&
                 !bounds_read(&bounds, base + slot * sizeof frame, &frame)) ||
                !bounds_can_reach(&bounds, base + 1, frame))
                return false;
            base = frame;
            slot = 1;
        }
        if (CPU_HAS_LINK_REGISTER && base + slot == start) {
            if (address != cpu_caller_pc(caller))
                return false;
        } else if (likely(address != STEPS_NO_CHECK) &&
                   (!bounds_read(&bounds, base + slot * sizeof base, &found) ||
                    cpu_return_address(found) != address)) {
            return false;
        }
    }
    return true;
}

bool steps_finish(const struct step *steps, uintptr_t stop, struct cpu_caller caller,
                  struct bounds_stack *stack)
{
    if (stop >= LEDGER_FIRST_ADDRESS)
        return false;
    return stop == STEPS_DONE || run_guarded(&steps[stop / STEPS_GUARD_UNIT + 1], caller, stack);
}
