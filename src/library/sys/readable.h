/* Whether memory can be read, for one who follows another's pointers. The kernel is asked once for
 * each page, so this stops a wild pointer, but not one into memory that libc has just unmapped.
 * Takes no lock. */
#ifndef NMT_SYS_READABLE_H
#define NMT_SYS_READABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False too for a page that is new to us, under a seccomp filter. */
bool readable_is(uintptr_t address, size_t size);

/* Call for pages that may no longer be readable. */
void readable_forget(uintptr_t start, uintptr_t end);

#endif
