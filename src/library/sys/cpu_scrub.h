/* Wipes what calls that have returned left behind, where a leak scan could take it for a pointer.
 */
#ifndef NMT_SYS_CPU_SCRUB_H
#define NMT_SYS_CPU_SCRUB_H

#include "sys/compiler.h"

/* Zeroes the scratch registers and 1 KiB of the stack below its return address, and returns
 * `result`. After a tail call, that includes the caller's own frame. */
INTERNAL void *cpu_scrub(void *result);

#endif
