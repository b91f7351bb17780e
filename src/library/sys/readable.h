/* Whether memory can be read, for one who follows another's pointers. The kernel is asked once for
 * each page, so this stops a wild pointer, but not one into memory that libc has just unmapped.
 * Takes no lock. */
#ifndef NMT_SYS_READABLE_H
#define NMT_SYS_READABLE_H

#include "sys/compiler.h"
#include "sys/cpu.h"

enum { READABLE_WAYS = 2, READABLE_SLOTS = 1 << 13 };

/* Page numbers plus 1, for others to read. With one way, two busy pages with the same slot would
 * cost a system call at each turn. */
extern INTERNAL _Atomic uintptr_t readable_pages[READABLE_WAYS][READABLE_SLOTS];

/* The memory, or NULL. Also NULL for a page that is new to us, if a seccomp filter forbids asking.
 */
const char *readable_view(uintptr_t address, size_t size);

/* Call for pages that may no longer be readable. */
void readable_forget(uintptr_t start, uintptr_t end);

#endif
