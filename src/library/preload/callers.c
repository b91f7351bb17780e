#include "preload/callers.h"

#include "preload/entry.h"
#include "preload/next.h"

enum { SLOT_BITS = 9 };

static _Atomic uint64_t direct[1 << SLOT_BITS];

/* Behind another free, an unload cannot be noticed. */
static bool is_in_use(void)
{
    return load_relaxed(&entry_process.phase) == ENTRY_CLOSED && next.loader_start != 0;
}

void *callers_replacement(enum operator_id id, uintptr_t return_address)
{
    if (!is_in_use())
        return operators_replacement(id, return_address);

    uint64_t key = return_address * OPERATOR_COUNT + id;
    _Atomic uint64_t *slot = &direct[hash_spread(key) >> (64 - SLOT_BITS)];

    if (load_relaxed(slot) == key)
        return NULL;

    void *replacement = operators_replacement(id, return_address);

    if (replacement == NULL)
        store_relaxed(slot, key);
    return replacement;
}

void callers_forget(void)
{
    for (size_t i = 0; is_in_use() && i < LENGTH(direct); i++)
        store_relaxed(&direct[i], 0);
}
