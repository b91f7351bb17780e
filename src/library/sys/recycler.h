/* Private memory that is given back and used again, and that a forked child keeps. Takes a lock, so
 * it is not for signal handlers. */
#ifndef NMT_SYS_RECYCLER_H
#define NMT_SYS_RECYCLER_H

#include "sys/pages.h"

extern INTERNAL struct pages_pool recycler_pool;

/* Zeroed. NULL if memory ran out. */
void *recycler_take(size_t size);
void recycler_give(void *memory, size_t size);

/* In a forked child, where another thread may have been using the free lists. */
void recycler_reset(void);

#endif
