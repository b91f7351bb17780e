/* Remembers which calls of C++'s operators may be served directly, while nothing is tracked.
 *
 * In a C host that depends on the calling module. The tracker keeps the answer with its modules;
 * without it, as with NMT_LEVEL=off, each call would search all loaded objects under a lock. */
#ifndef NMT_PRELOAD_CALLERS_H
#define NMT_PRELOAD_CALLERS_H

#include "preload/operators.h"

/* As operators_replacement. */
void *callers_replacement(enum operator_id id, uintptr_t return_address);

/* Call whenever the loader frees: other code may then come to the same addresses. */
void callers_forget(void);

#endif
