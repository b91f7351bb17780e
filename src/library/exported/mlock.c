/* Keeps the tracker's memory out of mlockall. It is sparse, so locking it would make all of it
 * resident, and would use up the host's RLIMIT_MEMLOCK. */
#include "preload/memory_lock.h"
#include "sys/compiler.h"

#include <sys/mman.h>

EXPORTED int mlockall(int flags)
{
    return memory_lock_all(flags);
}

EXPORTED int munlockall(void)
{
    return memory_lock_none();
}
