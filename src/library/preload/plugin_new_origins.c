#include "preload/plugin_new_origins.h"

#include "preload/next.h"
#include "sys/recycler.h"
#include "sys/table.h"

/* The table cannot remove a key, but a plugin uses the same addresses again. */
enum { ENDED = 1 };

/* In memory that a forked child keeps, as it does the blocks. */
static struct table origins = {.pool = &recycler_pool};

uintptr_t plugin_new_origins_of_call(uintptr_t return_address)
{
    static _Thread_local uintptr_t origin __attribute__((tls_model("initial-exec")));

    if (return_address - next.tracker_start >= next.tracker_size)
        origin = return_address;
    return origin;
}

void *plugin_new_origins_add(void *block, uintptr_t return_address)
{
    /* Again if another thread made the table grow meanwhile. */
    for (int tries = 0; block != NULL && tries < 3; tries++) {
        table_put(&origins, (uintptr_t)block, return_address);
        if (table_get(&origins, (uintptr_t)block) == return_address)
            break;
    }
    return block;
}

uintptr_t plugin_new_origins_of_block(const void *block, uintptr_t otherwise)
{
    uintptr_t address = block == NULL ? 0 : table_get(&origins, (uintptr_t)block);

    return address > ENDED ? address : otherwise;
}

void plugin_new_origins_clear(const void *block)
{
    if (plugin_new_origins_of_block(block, 0) != 0)
        table_put(&origins, (uintptr_t)block, ENDED);
}
