#include "track/shadow.h"

struct shadow shadow;

void shadow_start(bool dense)
{
    shadow.is_dense = dense;
}

void shadow_keep_ticks(bool keeps)
{
    shadow.has_ticks = keeps;
}

void shadow_forget(void)
{
    for (size_t i = 0; i < LENGTH(shadow.tree.top); i++) {
        if (load_relaxed(&shadow.tree.top[i]) != NULL)
            store_relaxed(&shadow.tree.top[i], NULL);
    }
    pages_destroy(&shadow.pool);
}

static size_t leaf_cells(void)
{
    return (size_t)shadow_planes() * SHADOW_PLANE;
}

static shadow_cell *map_cell(const void *block)
{
    size_t cell_size = sizeof(shadow_cell) + (shadow.has_ticks ? sizeof(uint16_t) : 0);

    address_tree_grow(&shadow.tree, (uintptr_t)block, &shadow.pool,
                      leaf_cells() * cell_size + leaf_cells() / 8);
    return shadow_cell_of(block);
}

/* Another thread may be evicting it too, for a block at a neighbouring address. Once the start cell
 * is clear, that thread may put its block in a spill. So the spills are read first, and each is
 * cleared only if it is unchanged. */
static bool take_stale(shadow_cell *start, uint32_t value, int spills, struct block *stale)
{
    uint32_t held[3] = {0};
    shadow_cell copy[3] = {0};

    for (int i = 1; i <= spills; i++)
        store_relaxed(&copy[i], held[i] = load_relaxed(start + i));
    if (!atomic_compare_exchange_strong(start, &value, 0))
        return false;
    *stale = shadow_unpack(copy, value);
    for (int i = 1; i <= spills; i++)
        atomic_compare_exchange_strong(start + i, &held[i], load_relaxed(&copy[i]));
    return true;
}

/* Removes the record that occupies `cell`, which may have started up to two cells before. */
static bool evict(shadow_cell *cell, struct block *stale)
{
    for (int back = 0; back <= 2 && load_relaxed(cell) != 0; back++) {
        uint32_t value = load_acquire(cell - back);
        uint32_t mark = value & SHADOW_SIZE_MASK;
        int spills = mark < SHADOW_SPILLS_ONE ? 0 : (int)mark - SHADOW_SPILLS_ONE + 1;

        if ((value & SHADOW_START) && spills >= back)
            return take_stale(cell - back, value, spills, stale);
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

/* How far apart two blocks can start and have different cells. */
static uintptr_t spacing(void)
{
    return ((uintptr_t)1 << SHADOW_CELL_BITS) / shadow_planes();
}

/* Of the block that has this address's cell, or 0. The address is a multiple of the spacing. */
static uintptr_t start_in_cell(uintptr_t address)
{
    shadow_cell *cell = shadow_cell_of((const void *)address);
    uint32_t value = cell == NULL ? 0 : load_acquire(cell);

    return value & SHADOW_START ? address | (value >> SHADOW_ODD_SHIFT & 1) << 4 : 0;
}

const void *shadow_first_within(const void *start, size_t size)
{
    uintptr_t first = (uintptr_t)start;

    for (uintptr_t at = first - first % spacing(); at < first + size; at += spacing()) {
        if (start_in_cell(at) - first < size)
            return (const void *)start_in_cell(at);
    }
    return NULL;
}

const void *shadow_block_around(const void *address)
{
    const uintptr_t leaf_size = (uintptr_t)1 << SHADOW_LEAF_BITS;
    const uintptr_t middle_size = leaf_size << SHADOW_MIDDLE_BITS;
    uintptr_t wanted = (uintptr_t)address;

    if (wanted >> CPU_ADDRESS_BITS != 0)
        return NULL;
    for (uintptr_t at = wanted - wanted % spacing(); at <= wanted; at -= spacing()) {
        uintptr_t start = start_in_cell(at);

        if (start != 0 && start <= wanted) {
            bool holds = start == wanted || wanted - start < shadow_peek_size((const void *)start);

            return holds ? (const void *)start : NULL;
        }
        if (load_relaxed(&shadow.tree.top[at / middle_size]) == NULL)
            at -= at % middle_size;
        else if (shadow_leaf_of(at) == NULL)
            at -= at % leaf_size;
    }
    return NULL;
}

void shadow_set_ignored(const void *block, bool is_ignored)
{
    shadow_cell *leaf = shadow_leaf_of((uintptr_t)block);

    if (leaf == NULL)
        return;

    size_t index = (size_t)(shadow_cell_of(block) - leaf);
    shadow_cell *word = &leaf[leaf_cells() + index / 32];
    uint32_t bit = UINT32_C(1) << index % 32;

    if (is_ignored)
        atomic_fetch_or(word, bit);
    else if (load_relaxed(word) & bit)
        atomic_fetch_and(word, ~bit);
}
