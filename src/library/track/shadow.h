/* Maps the address of a live block to its site and size, with no header on the block.
 *
 * Takes no lock: the allocator gives an address to one owner at a time. That holds only if callers
 * put after the real allocation, and take before the real free or realloc.
 * format/remote_layout.h has the layout. */
#ifndef NMT_TRACK_SHADOW_H
#define NMT_TRACK_SHADOW_H

#include "sys/address_tree.h"
#include "sys/cpu.h"
#include "track/sites.h"

struct block {
    site_id site;
    uint32_t extra_weight; /* how many more like it a sampled block stands for; not stored here */
    size_t size;           /* as requested, not as rounded by the allocator */
};

typedef _Atomic uint32_t shadow_cell;

struct shadow {
    struct address_tree tree;
    bool is_dense, has_ticks;
    struct pages_pool pool; /* survives fork: the child inherits the blocks */
};

extern INTERNAL struct shadow shadow;

/* Call first, while the map is empty. `dense` unless all blocks will be glibc's. */
void shadow_start(bool dense);

/* Likewise. Each cell then has two more bytes, for shadow_tick_of. */
void shadow_keep_ticks(bool keeps);

/* Of all blocks. Nobody may be using the map. */
void shadow_forget(void);

static inline uint32_t shadow_planes(void)
{
    return shadow.is_dense ? 4 : 1;
}

/* NULL if no block was ever put nearby. */
ALWAYS_INLINE shadow_cell *shadow_leaf_of(uintptr_t address)
{
    return address_tree_find(&shadow.tree, address);
}

/* Likewise. */
ALWAYS_INLINE shadow_cell *shadow_cell_of(const void *block)
{
    uintptr_t address = (uintptr_t)block;
    shadow_cell *leaf = shadow_leaf_of(address);

    if (unlikely(leaf == NULL))
        return NULL;
    if (unlikely(shadow.is_dense))
        leaf += address / 8 % 4 * SHADOW_PLANE;
    return &leaf[(address >> SHADOW_CELL_BITS) % SHADOW_CELLS];
}

/* Of the block in that cell. They lie after a leaf's cells and its bits. */
ALWAYS_INLINE uint16_t *shadow_tick_by(shadow_cell *cell, const void *block)
{
    size_t index = ((uintptr_t)block >> SHADOW_CELL_BITS) % SHADOW_CELLS;
    size_t plane = (uintptr_t)block / 8 % 4;

    if (unlikely(shadow.is_dense))
        return (uint16_t *)(cell - plane * SHADOW_PLANE - index +
                            4 * (SHADOW_PLANE + SHADOW_PLANE / 32)) +
               plane * SHADOW_CELLS + index;
    return (uint16_t *)(cell - index + SHADOW_PLANE + SHADOW_PLANE / 32) + index;
}

/* For a block that has been put. */
ALWAYS_INLINE uint16_t *shadow_tick_of(const void *block)
{
    return shadow_tick_by(shadow_cell_of(block), block);
}

ALWAYS_INLINE uint32_t shadow_start_cell(const void *address, site_id site, size_t size_or_mark)
{
    return SHADOW_START | ((uint32_t)(uintptr_t)address >> 4) << SHADOW_ODD_SHIFT |
           site << SHADOW_SITE_SHIFT | (uint32_t)size_or_mark;
}

/* False if that takes more than one or two stores: then call shadow_put_slow. */
ALWAYS_INLINE bool shadow_put_in(shadow_cell *cell, const void *address, struct block block)
{
    if (unlikely(cell == NULL || cpu_load_for_writing(cell) != 0))
        return false;
    if (block.size >= SHADOW_SPILLS_ONE) {
        if (unlikely(block.size >> SHADOW_SPILL_BITS != 0 || load_relaxed(cell + 1) != 0))
            return false;
        store_relaxed(cell + 1, (uint32_t)block.size);
        block.size = SHADOW_SPILLS_ONE;
    }
    store_release(cell, shadow_start_cell(address, block.site, block.size));
    return true;
}

enum { SHADOW_MAX_STALE = 3 };

/* Returns the number of records that were in the way, of blocks whose free was never seen, and
 * puts them in `stale`. Returns -1 if no page could be mapped; the block then stays untracked. */
int shadow_put_slow(const void *address, struct block block, struct block stale[SHADOW_MAX_STALE]);

/* Takes the size of the block whose start cell held `value` out of the cells that follow it. */
ALWAYS_INLINE struct block shadow_unpack(shadow_cell *cell, uint32_t value)
{
    struct block block = {.site = (value >> SHADOW_SITE_SHIFT) % LEDGER_MAX_SITES,
                          .size = value & SHADOW_SIZE_MASK};

    if (block.size < SHADOW_SPILLS_ONE)
        return block;

    uint32_t low = load_relaxed(cell + 1);

    if (likely(block.size == SHADOW_SPILLS_ONE)) {
        block.size = low;
        store_relaxed(cell + 1, 0);
        return block;
    }
    block.size = (size_t)load_relaxed(cell + 2) << SHADOW_SPILL_BITS;
    store_relaxed(cell + 2, 0);
    /* Low bits of 0 look like a free cell, which after an unseen free may be another block's. */
    if (low != 0 && !(low & SHADOW_START)) {
        block.size |= low;
        store_relaxed(cell + 1, 0);
    }
    return block;
}

/* Forgets the block that starts in the cell, which may be NULL. Its site is 0 if there is none. */
ALWAYS_INLINE struct block shadow_take_from(shadow_cell *cell)
{
    uint32_t value = likely(cell != NULL) ? load_relaxed(cell) : 0;

    if (unlikely(!(value & SHADOW_START)))
        return (struct block){0};
    store_relaxed(cell, 0);
    return shadow_unpack(cell, value);
}

ALWAYS_INLINE struct block shadow_take(const void *address)
{
    return shadow_take_from(shadow_cell_of(address));
}

/* 0 if no block starts in the cell, which may be NULL. */
ALWAYS_INLINE size_t shadow_size_in(shadow_cell *cell)
{
    size_t size = cell == NULL ? 0 : load_relaxed(cell) & SHADOW_SIZE_MASK;

    if (size < SHADOW_SPILLS_ONE)
        return size;
    return load_relaxed(cell + 1) |
           (size == SHADOW_SPILLS_TWO ? (size_t)load_relaxed(cell + 2) << SHADOW_SPILL_BITS : 0);
}

ALWAYS_INLINE size_t shadow_peek_size(const void *address)
{
    return shadow_size_in(shadow_cell_of(address));
}

static inline bool shadow_has(const void *address)
{
    shadow_cell *cell = shadow_cell_of(address);

    return cell != NULL && (load_relaxed(cell) & SHADOW_START);
}

/* The first block that starts in the range, or NULL. The caller must own the range. */
const void *shadow_first_within(const void *start, size_t size);

/* The block that holds the address, or NULL. It searches, so it takes the longer the farther that
 * block, or the nearest below, starts from the address. */
const void *shadow_block_around(const void *address);

/* Sets or clears the bit that tells a leak scan to ignore the block. A put or a take leaves it. */
void shadow_set_ignored(const void *block, bool is_ignored);

#endif
