/* The tracker's private memory. Takes no lock, and may be used from a signal handler.
 *
 * Nothing is unmapped or given out twice while the pool lives, so a thread that still reads a table
 * that another has outgrown sees old values or zeros, and never faults. */
#ifndef NMT_SYS_PAGES_H
#define NMT_SYS_PAGES_H

#include "sys/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stands at the start of each of a pool's mappings. */
struct pages_chunk {
    struct pages_chunk *previous;
    size_t size;
    _Atomic size_t used;
};

struct pages_pool {
    struct pages_chunk *_Atomic newest;
    _Atomic size_t mapped;
    _Atomic size_t taken;
};

/* For all that a forked child starts afresh. */
extern INTERNAL struct pages_pool pages_tables;

/* Set while the kernel locks each new mapping, as after mlockall(MCL_FUTURE). Ours escape that. */
extern INTERNAL _Atomic bool pages_future_is_locked;

/* Escaping takes calls that a seccomp filter may forbid, so this maps room ahead if need be. */
void pages_prepare_for_confinement(void);

/* Unmaps what is left of that room, which mlockall(MCL_CURRENT) would count and lock. */
void pages_drop_spare(void);

/* Calls `visit` for each mapping of each pool. */
typedef void pages_visitor(uintptr_t start, size_t size, void *argument);
void pages_visit(pages_visitor *visit, void *argument);

/* Zeroed, and aligned to a cache line, or to CPU_LEAST_PAGE if it is as large. NULL if memory ran
 * out. */
void *pages_take(struct pages_pool *pool, size_t size);

/* Makes memory resident in one call, which is cheaper than a fault for each page. */
void pages_populate(void *memory, size_t size);

/* Lets the kernel have the whole pages of `memory` back. They stay readable. */
void pages_release(void *memory, size_t size);

/* Unmaps the pool. Nobody may be using it. */
void pages_destroy(struct pages_pool *pool);

#endif
