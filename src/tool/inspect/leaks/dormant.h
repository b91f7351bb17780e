/* Finds the parts of stacks that calls have returned from: below a thread's stack pointer, and all
 * the frames of a thread that has ended. Their stale words would hide most leaks.
 *
 * A stack whose bounds are not known for sure has no such part. */
#ifndef NMT_INSPECT_LEAKS_DORMANT_H
#define NMT_INSPECT_LEAKS_DORMANT_H

#include "inspect/leaks/scene.h"

void dormant_find(struct scene *scene);

#endif
