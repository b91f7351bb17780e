/* A lock for mappings and arenas. Allocation and free never take one. A zeroed lock is free. */
#ifndef NMT_SYS_LOCK_H
#define NMT_SYS_LOCK_H

#include "sys/compiler.h"

#include <stdint.h>

struct lock {
    _Atomic uint32_t state;
};

void lock_take(struct lock *lock);
void lock_give(struct lock *lock);

/* As above, with signals blocked meanwhile. A handler could otherwise ask for the lock again, jump
 * away with it, or park its holder until a garbage collector that needs it has finished. The result
 * of the first is for the second. */
uint64_t lock_take_masked(struct lock *lock);
void lock_give_masked(struct lock *lock, uint64_t mask);

#endif
