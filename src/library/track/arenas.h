/* The blocks that a pool allocator says it has handed out. Each arena has a lock of its own.
 *
 * They cannot go into the shadow map, since they lie inside heap blocks and may be a byte apart. */
#ifndef NMT_TRACK_ARENAS_H
#define NMT_TRACK_ARENAS_H

#include "track/shadow.h"
#include "track/tags.h"

struct nmt_arena;

/* NULL if memory ran out. An arena stays valid in a forked child, where it starts empty. */
struct nmt_arena *arenas_create(tag_id tag);
/* Faster, for all blocks of a pool that small_blocks.h can describe. There may be one
 * such arena at a time, which is never reset, and ends only by arenas_abandon. */
struct nmt_arena *arenas_create_for_small_blocks(tag_id tag);
tag_id arenas_tag(const struct nmt_arena *arena);

/* A block that is reported twice counts as freed in between. True if the arena has one more. */
bool arenas_allocated(struct nmt_arena *arena, const void *address, struct block block);
/* False if the arena had no block there. */
bool arenas_freed(struct nmt_arena *arena, const void *address);
/* As if it had never been allocated. Returns the block, whose site is 0 if there was none. */
struct block arenas_take_back(struct nmt_arena *arena, const void *address);
void arenas_reset(struct nmt_arena *arena);
void arenas_destroy(struct nmt_arena *arena);
/* Destroys it without counting, for when the ledger is going too. */
void arenas_abandon(struct nmt_arena *arena);

#endif
