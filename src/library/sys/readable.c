#include "sys/readable.h"

#include "sys/filter.h"
#include "sys/hash.h"
#include "sys/sys.h"

_Atomic uintptr_t readable_pages[READABLE_WAYS][READABLE_SLOTS];

static _Atomic bool is_in_use;

static _Atomic uintptr_t *slot_of(size_t way, uintptr_t page)
{
    return &readable_pages[way][page % READABLE_SLOTS];
}

static bool is_known(uintptr_t page)
{
    return load_relaxed(slot_of(0, page)) == page + 1 || load_relaxed(slot_of(1, page)) == page + 1;
}

static NOINLINE bool ask(uintptr_t page)
{
    static _Atomic size_t turn;

    if (!FILTER_ALLOWS(SYS_rt_sigprocmask) || !sys_readable(page * CPU_LEAST_PAGE))
        return false;
    store_relaxed(&is_in_use, true);

    size_t way = load_relaxed(slot_of(0, page)) == 0   ? 0
                 : load_relaxed(slot_of(1, page)) == 0 ? 1
                                                       : hash_spread(turn++) >> 63;

    store_relaxed(slot_of(way, page), page + 1);
    return true;
}

const char *readable_view(uintptr_t address, size_t size)
{
    if (address + size < address)
        return NULL;
    for (uintptr_t page = address / CPU_LEAST_PAGE; page * CPU_LEAST_PAGE < address + size;
         page++) {
        if (unlikely(!is_known(page)) && !ask(page))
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
        for (size_t way = 0; way < READABLE_WAYS; way++) {
            if (load_relaxed(slot_of(way, first + i)) - 1 - first < count)
                store_relaxed(slot_of(way, first + i), 0);
        }
    }
}
