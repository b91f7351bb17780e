#include "sys/readable.h"

#include "sys/filter.h"
#include "sys/sys.h"

_Atomic uintptr_t readable_pages[READABLE_SLOTS];

static _Atomic bool is_in_use;

static NOINLINE bool ask(uintptr_t page)
{
    if (!FILTER_ALLOWS(SYS_rt_sigprocmask) || !sys_readable(page * CPU_LEAST_PAGE))
        return false;
    store_relaxed(&is_in_use, true);
    store_relaxed(&readable_pages[page % READABLE_SLOTS], page + 1);
    return true;
}

const char *readable_view_slow(uintptr_t address, size_t size)
{
    if (address + size < address)
        return NULL;
    for (uintptr_t page = address / CPU_LEAST_PAGE; page * CPU_LEAST_PAGE < address + size;
         page++) {
        if (unlikely(load_relaxed(&readable_pages[page % READABLE_SLOTS]) != page + 1) &&
            !ask(page))
            return NULL;
    }
    return (const char *)address;
}

/* Other pages that share a slot are kept, since we may not be able to ask about them again. */
void readable_forget(uintptr_t start, uintptr_t end)
{
    uintptr_t first = start / CPU_LEAST_PAGE;
    size_t count = load_relaxed(&is_in_use) ? (end - start) / CPU_LEAST_PAGE : 0;

    for (size_t i = 0; i < count && i < READABLE_SLOTS; i++) {
        _Atomic uintptr_t *slot = &readable_pages[(first + i) % READABLE_SLOTS];

        if (load_relaxed(slot) - 1 - first < count)
            store_relaxed(slot, 0);
    }
}
