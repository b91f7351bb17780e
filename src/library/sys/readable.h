/* Whether memory can be read, for one who follows another's pointers. The kernel is asked once for
 * each page, so this stops a wild pointer, but not one into memory that libc has just unmapped.
 * Takes no lock. */
#ifndef NMT_SYS_READABLE_H
#define NMT_SYS_READABLE_H

#include "sys/compiler.h"
#include "sys/cpu.h"

enum { READABLE_SLOTS = 1 << 13 };

/* Private. Page numbers plus 1. */
extern INTERNAL _Atomic uintptr_t readable_pages[READABLE_SLOTS];

const char *readable_view_slow(uintptr_t address, size_t size);

/* The memory, or NULL. Also NULL for a page that is new to us, if a seccomp filter forbids asking.
 */
ALWAYS_INLINE const char *readable_view(uintptr_t address, size_t size)
{
    uintptr_t page = address / CPU_LEAST_PAGE;

    return likely(size <= CPU_LEAST_PAGE - address % CPU_LEAST_PAGE &&
                  load_relaxed(&readable_pages[page % READABLE_SLOTS]) == page + 1)
               ? (const char *)address
               : readable_view_slow(address, size);
}

/* Call for pages that may no longer be readable. */
void readable_forget(uintptr_t start, uintptr_t end);

#endif
