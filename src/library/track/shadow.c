#include "track/shadow.h"

struct shadow shadow;

void shadow_start(bool dense)
{
    shadow.plane_mask = dense ? 3 : 0;
}

/* The loser of a race wastes its pages, which it never touched. */
static shadow_cell *map_cell(const void *block)
{
    uintptr_t leaf_number = (uintptr_t)block >> SHADOW_LEAF_BITS;
    struct shadow_middle *_Atomic *top =
        &shadow.top[(leaf_number >> SHADOW_MIDDLE_BITS) % LENGTH(shadow.top)];
    struct shadow_middle *middle = load_acquire(top);

    if (middle == NULL) {
        struct shadow_middle *fresh = pages_take(&shadow.pool, sizeof *fresh);

        if (fresh == NULL)
            return NULL;
        if (atomic_compare_exchange_strong(top, &middle, fresh))
            middle = fresh;
    }

    shadow_cell *leaf =
        pages_take(&shadow.pool, (shadow.plane_mask + 1) * SHADOW_PLANE * sizeof *leaf);
    shadow_cell *none = NULL;

    if (leaf != NULL)
        atomic_compare_exchange_strong(&middle->leaves[leaf_number % LENGTH(middle->leaves)], &none,
                                       leaf);
    return shadow_cell_of(block);
}

/* Removes the record that occupies `cell`, which may have started up to two cells before. */
static bool evict(shadow_cell *cell, struct block *stale)
{
    for (int back = 0; back <= 2 && load_relaxed(cell) != 0; back++) {
        uint32_t value = load_relaxed(cell - back);
        uint32_t mark = value & SHADOW_SIZE_MASK;
        int spills = mark < SHADOW_SPILLS_ONE ? 0 : (int)mark - SHADOW_SPILLS_ONE + 1;

        if (!(value & SHADOW_START) || spills < back)
            continue;
        /* Another thread may be evicting it too, for a block at a neighbouring address. */
        if (!atomic_compare_exchange_strong(cell - back, &value, 0))
            return false;
        *stale = shadow_unpack(cell - back, value);
        return true;
    }
    return false;
}

int shadow_put_slow(const void *address, struct block block, struct block stale[SHADOW_MAX_STALE])
{
    shadow_cell *cell = shadow_cell_of(address);
    int spills = (block.size >= SHADOW_SPILLS_ONE) + (block.size >> SHADOW_SPILL_BITS != 0);
    int stale_count = 0;

    if (cell == NULL && (cell = map_cell(address)) == NULL)
        return -1;
    for (int i = 0; i <= spills; i++)
        stale_count += evict(cell + i, &stale[stale_count]);
    if (spills >= 1)
        store_relaxed(cell + 1, (uint32_t)block.size & ~SHADOW_START);
    if (spills == 2)
        store_relaxed(cell + 2, (uint32_t)(block.size >> SHADOW_SPILL_BITS));
    store_release(
        cell, shadow_start_cell(address, block.site,
                                spills == 0 ? block.size : SHADOW_SPILLS_ONE + (size_t)spills - 1));
    return stale_count;
}
