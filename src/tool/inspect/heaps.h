/* The memory that is shown to be the allocator's. Nothing is taken for it by its looks alone. */
#ifndef NMT_INSPECT_HEAPS_H
#define NMT_INSPECT_HEAPS_H

#include "inspect/glibc.h"

struct heaps {
    /* The heaps of glibc's arenas, and its mmapped chunks; the regions that an allocator mapped;
     * and the very bytes of any block that lies elsewhere. */
    struct spans all;
    struct spans arenas;      /* of those, the brk heap and the arenas' other heaps */
    struct glibc_rows rows;   /* the same without their headers, in order */
    struct span brk;          /* where others than glibc may have taken memory too */
    struct spans main_arenas; /* the structures in libc's data */
    bool is_old;              /* see glibc_is_old */

    /* NULL, or in what way glibc's heap is not as expected: static text, such as "the main arena
     * was not found". A leak scan may set it later than heaps_find. */
    const char *unknown_layout;

    /* What heaps_check judges by. */
    uint64_t unmatched_size; /* of the main arenas, if more or less was found; else 0 */
    struct blocks misfits;   /* that glibc's layout does not explain */
};

#define HEAPS_WRONG_SUM "the mappings of the main arena do not add up to its size"
#define HEAPS_WRONG_HEADER "a chunk has a wrong header, as after a write past the end of a block"

/* `profile` is the process's, for its regions. `maps` must have sizes. */
void heaps_find(struct heaps *heaps, const struct remote *remote, const struct maps *maps,
                const struct blocks *blocks, const struct profile *profile);
void heaps_free(struct heaps *heaps);

/* Anonymous memory that is in no arena and no region. The caller frees it. */
struct spans heaps_find_unowned(const struct heaps *heaps, const struct maps *maps,
                                const struct profile *profile);

/* Sets `unknown_layout`, if the blocks are glibc's. Their headers in arenas are left to the caller.
 */
void heaps_check(struct heaps *heaps, const struct tracker *tracker, const struct blocks *blocks);

#endif
