#include "preload/loans.h"

#include "preload/next.h"
#include "sys/recycler.h"
#include "sys/table.h"

/* The table cannot remove a key, but a plugin uses the same addresses again. */
enum { ENDED = 1 };

/* In memory that a forked child keeps, as it does the blocks. */
static struct table loans = {.pool = &recycler_pool};

uintptr_t loans_origin(uintptr_t return_address)
{
    static _Thread_local uintptr_t origin __attribute__((tls_model("initial-exec")));

    if (return_address - next.tracker_start >= next.tracker_size)
        origin = return_address;
    return origin;
}

void *loans_add(void *block, uintptr_t return_address)
{
    /* Again if another thread made the table grow meanwhile. */
    for (int tries = 0; block != NULL && tries < 3; tries++) {
        table_put(&loans, (uintptr_t)block, return_address);
        if (table_get(&loans, (uintptr_t)block) == return_address)
            break;
    }
    return block;
}

uintptr_t loans_caller(const void *block, uintptr_t otherwise)
{
    uintptr_t address = block == NULL ? 0 : table_get(&loans, (uintptr_t)block);

    return address > ENDED ? address : otherwise;
}

void loans_clear(const void *block)
{
    if (loans_caller(block, 0) != 0)
        table_put(&loans, (uintptr_t)block, ENDED);
}
