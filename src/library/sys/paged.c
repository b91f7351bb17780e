#include "sys/paged.h"

#include "sys/pages.h"

/* The loser of a race wastes its pages, which it never touched. */
paged_word *paged_make(struct paged *array, size_t index)
{
    paged_word *_Atomic *place = &array->pages[index / PAGED_PER_PAGE];
    paged_word *none = NULL;

    if (load_acquire(place) == NULL) {
        paged_word *fresh = pages_take(&pages_tables, PAGED_PER_PAGE * sizeof *fresh);

        if (fresh == NULL)
            return NULL;
        atomic_compare_exchange_strong(place, &none, fresh);
    }
    return paged_at(array, index);
}
