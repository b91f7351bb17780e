/* An array of words that are zero at first, and that take memory only around those in use. Takes
 * no lock. A zeroed one is empty. */
#ifndef NMT_SYS_PAGED_H
#define NMT_SYS_PAGED_H

#include "sys/compiler.h"

#include <stddef.h>
#include <stdint.h>

enum { PAGED_LENGTH = 1 << 22, PAGED_PER_PAGE = 1 << 13 };

typedef _Atomic uintptr_t paged_word;

struct paged {
    paged_word *_Atomic pages[PAGED_LENGTH / PAGED_PER_PAGE];
};

/* NULL if memory ran out. */
paged_word *paged_make(struct paged *array, size_t index);

/* For a word that has been made. */
static inline paged_word *paged_at(struct paged *array, size_t index)
{
    return &load_acquire(&array->pages[index / PAGED_PER_PAGE])[index % PAGED_PER_PAGE];
}

#endif
