/* The fibers that the program has registered, kept for `nmt threads` to read from outside. */
#ifndef NMT_TRACK_FIBERS_H
#define NMT_TRACK_FIBERS_H

#include "format/remote_layout.h"

#include <stddef.h>

struct nmt_fiber;

/* NULL if memory ran out. The fiber belongs to the calling thread. */
struct nmt_fiber *fibers_add(const char *name, enum remote_layout_context form, const void *context,
                             const void *stack, size_t stack_size);
void fibers_adopt(struct nmt_fiber *fiber);
void fibers_remove(struct nmt_fiber *fiber);

/* For a new ledger. Returns the value for remote_layout.newest_fiber. A forked child keeps the
 * fibers. */
uintptr_t fibers_start(void);

/* For remote_layout.serial_offset. */
uintptr_t fibers_serial_offset(void);

#endif
