#include "unwind/steps.h"

_Atomic uintptr_t steps_thread_start;

static struct steps_parting run_guarded(const struct step *step, struct cpu_caller caller,
                                        struct bounds_stack *stack)
{
    const uintptr_t start = (uintptr_t)cpu_caller_base(caller);
    uintptr_t base = start;
    struct bounds bounds = bounds_around(stack, base);

    for (; step->address != STEPS_DONE; step++) {
        uintptr_t address = step->address;
        uintptr_t slot = step->slot & STEPS_SLOT_MASK;
        uintptr_t found = 0;

        if (step->slot & STEPS_FOLLOW) {
            uintptr_t frame = cpu_caller_frame(caller);

            if ((slot != STEPS_SLOT_AT_START &&
                 !bounds_read(&bounds, base + slot * sizeof frame, &frame)) ||
                !bounds_can_reach(&bounds, base + 1, frame))
                return (struct steps_parting){step, 0};
            base = frame;
            slot = 1;
        }
        if (CPU_HAS_LINK_REGISTER && base + slot == start) {
            if (address != cpu_caller_pc(caller))
                return (struct steps_parting){step, cpu_caller_pc(caller)};
        } else if (likely(address != STEPS_NO_CHECK) &&
                   (!bounds_read(&bounds, base + slot * sizeof base, &found) ||
                    cpu_return_address(found) != address)) {
            return (struct steps_parting){step, cpu_return_address(found)};
        }
    }
    return (struct steps_parting){0};
}

bool steps_finish(const struct step *steps, uintptr_t stop, struct cpu_caller caller,
                  struct bounds_stack *stack)
{
    if (stop >= LEDGER_FIRST_ADDRESS)
        return false;
    return stop == STEPS_DONE ||
           run_guarded(&steps[stop / STEPS_GUARD_UNIT + 1], caller, stack).step == NULL;
}

struct steps_parting steps_run(const struct step *step, struct cpu_caller caller,
                               struct bounds_stack *stack)
{
    const uintptr_t *base = cpu_caller_base(caller);
    uintptr_t found = cpu_caller_pc(caller);

    while (found == step->address)
        found = cpu_return_address(base[(++step)->slot]);
    if (step->address >= LEDGER_FIRST_ADDRESS)
        return (struct steps_parting){step, found};
    return step->address == STEPS_DONE ? (struct steps_parting){0}
                                       : run_guarded(step + 1, caller, stack);
}
