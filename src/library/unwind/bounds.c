#include "unwind/bounds.h"

#include "sys/sys.h"

/* The kernel keeps at least 128 MiB below the main stack free of mappings of its own choosing. */
enum { MAIN_STACK_GAP = 128 << 20, LONGEST_PROBE = 8 << 20 };

extern void *__libc_stack_end; // NOLINT(*-reserved-identifier,cert-dcl*): the loader's

static uintptr_t page_of(uintptr_t address)
{
    return address / CPU_LEAST_PAGE * CPU_LEAST_PAGE;
}

void bounds_start(struct bounds_stack *stack, bool is_main_thread)
{
    uintptr_t top = is_main_thread ? (uintptr_t)__libc_stack_end : cpu_thread_pointer();

    *stack = (struct bounds_stack){.known = {page_of(top), page_of(top) + CPU_LEAST_PAGE}};
    if (is_main_thread)
        stack->floor = page_of(top) - MAIN_STACK_GAP;
}

struct bounds bounds_around_slow(struct bounds_stack *stack, uintptr_t stack_pointer)
{
    uintptr_t page = page_of(stack_pointer);
    struct bounds alone = {page, page + CPU_LEAST_PAGE};

    if (page < stack->floor || page > stack->known.low || stack->known.low - page > LONGEST_PROBE)
        return alone;
    /* Upwards, since a probe below the main stack would make it grow. */
    for (uintptr_t next = page + CPU_LEAST_PAGE; next < stack->known.low; next += CPU_LEAST_PAGE) {
        if (!load_relaxed(&sys_confined) && !sys_readable(next)) {
            stack->floor = next;
            return alone;
        }
    }
    stack->known.low = page;
    return stack->known;
}

bool bounds_probe(struct bounds *bounds, uintptr_t address)
{
    uintptr_t page = page_of(address);

    if (load_relaxed(&sys_confined) || !sys_readable(address))
        return false;
    if (page != bounds->high)
        bounds->low = page;
    bounds->high = page + CPU_LEAST_PAGE;
    return true;
}
