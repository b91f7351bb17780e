/* Finds the chunks in threads' caches before glibc 2.34, where no random key marks them. The caches
 * are blocks in the heap, and are known by their size and by lists that agree with their counts. */
#ifndef NMT_INSPECT_CACHES_H
#define NMT_INSPECT_CACHES_H

#include "inspect/freed.h"

/* Adds the addresses of the blocks. Reads all of the arenas. */
void caches_find(struct freed_numbers *blocks, struct window *window, const struct heaps *heaps);

#endif
