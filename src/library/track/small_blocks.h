/* Maps each block of one pool of small objects to its site and size, in 4 bytes for each 16 of the
 * pool. Neighbours have neighbouring cells, so it misses the cache no more often than the host.
 *
 * Takes no lock, as the shadow map takes none. A forked child, or a later attach, finds it empty.
 */
#ifndef NMT_TRACK_SMALL_BLOCKS_H
#define NMT_TRACK_SMALL_BLOCKS_H

#include "track/shadow.h"

/* A block has from 1 to the largest number of bytes. */
enum { SMALL_BLOCKS_ALIGNMENT = 16, SMALL_BLOCKS_LARGEST = 512 };

/* Call before the rest. False if memory ran out. */
bool small_blocks_start(void);

/* Gives `old` the block that was there, whose site is 0 if there was none. False if memory ran out.
 */
bool small_blocks_put(const void *address, struct block block, struct block *old);

/* Forgets the block. Its site is 0 if there is none. */
struct block small_blocks_take(const void *address);

/* Gives the kernel the whole pages that describe a range with no block, if it may be asked. The
 * caller must own the range. */
void small_blocks_release(uintptr_t start, uintptr_t end);

#endif
