/* The memory that is shown to be the allocator's. Nothing is taken for it by its looks alone. */
#ifndef NMT_INSPECT_HEAPS_H
#define NMT_INSPECT_HEAPS_H

#include "inspect/blocks.h"

struct heaps {
    /* The brk heap; glibc's secondary heaps and its mmapped chunks, known by their headers; the
     * regions that an allocator mapped; and the very bytes of any block that lies elsewhere. */
    struct spans all;
    struct spans arenas; /* of those, the brk heap and the secondary heaps */
    /* NULL, or in what way glibc's heap is not as expected: static text, such as "the main arena
     * was not found". A leak scan may set it later than heaps_find. */
    const char *unknown_layout;
};

/* `profile` is the process's, for its regions. */
void heaps_find(struct heaps *heaps, const struct remote *remote, const struct maps *maps,
                const struct blocks *blocks, const struct profile *profile);
void heaps_free(struct heaps *heaps);

#endif
