#include "sys/readable.h"

#include "sys/sys.h"

enum { SLOTS = 1 << 13 };

static _Atomic uintptr_t known[SLOTS]; /* page numbers plus 1 */
static _Atomic bool is_in_use;

static NOINLINE bool ask(uintptr_t page)
{
    if (load_relaxed(&sys_confined) || !sys_readable(page * CPU_PAGE))
        return false;
    store_relaxed(&is_in_use, true);
    store_relaxed(&known[page % SLOTS], page + 1);
    return true;
}

bool readable_is(uintptr_t address, size_t size)
{
    if (address + size < address)
        return false;
    for (uintptr_t page = address / CPU_PAGE; page * CPU_PAGE < address + size; page++) {
        if (unlikely(load_relaxed(&known[page % SLOTS]) != page + 1) && !ask(page))
            return false;
    }
    return true;
}

void readable_forget(uintptr_t start, uintptr_t end)
{
    size_t count = load_relaxed(&is_in_use) ? (end - start) / CPU_PAGE : 0;

    for (size_t i = 0; i < count && i < SLOTS; i++)
        store_relaxed(&known[(start / CPU_PAGE + i) % SLOTS], 0);
}
