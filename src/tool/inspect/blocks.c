#include "inspect/blocks.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_PLANES = 4, PLANE_BYTES = SHADOW_PLANE * sizeof(uint32_t) };

#define MAX_SIZE ((UINT64_C(1) << BLOCKS_SIZE_BITS) - 1)

_Static_assert(LEDGER_MAX_SITES == 1 << BLOCKS_SITE_BITS, "a site fits its field");

struct reader {
    const struct remote *remote;
    struct blocks *blocks;
    uint32_t planes;
    bool is_annotated;
    uint32_t ignored[MAX_PLANES * SHADOW_PLANE / 32]; /* a bit for each cell */
    uint64_t top[1 << SHADOW_TOP_BITS], middle[1 << SHADOW_MIDDLE_BITS];
    uint32_t cells[MAX_PLANES][SHADOW_PLANE]; /* all 0 between leaves */
};

static void append(struct blocks *blocks, uint64_t address, uint64_t size, uint32_t site)
{
    if (blocks->count > 0) {
        struct blocks_item *last = &blocks->items[blocks->count - 1];

        if (blocks_end(last) > address)
            last->size = (address - last->address) & MAX_SIZE;
    }
    ARRAY_PUSH(blocks, (struct blocks_item){address, MIN(size, MAX_SIZE) & MAX_SIZE,
                                            site & (LEDGER_MAX_SITES - 1)});
}

/* A cell that another block has taken since the start cell was read says nothing of the size. */
static uint64_t spill_of(uint32_t cell)
{
    return cell & SHADOW_START ? 0 : cell;
}

static uint64_t size_of(const uint32_t *cell)
{
    uint32_t mark = *cell & SHADOW_SIZE_MASK;

    if (mark < SHADOW_SPILLS_ONE)
        return mark;
    return spill_of(cell[1]) |
           (mark == SHADOW_SPILLS_TWO ? spill_of(cell[2]) << SHADOW_SPILL_BITS : 0);
}

/* With four planes, plane p holds the block at 8 * p bytes into the cell. */
static void decode(struct reader *reader, uint64_t base, struct span indexes)
{
    for (uint64_t index = indexes.start; index < MIN(indexes.end, SHADOW_CELLS); index++) {
        for (uint64_t plane = 0; plane < reader->planes; plane++) {
            const uint32_t *cell = &reader->cells[plane][index];

            if (!(*cell & SHADOW_START))
                continue;
            uint64_t within = plane * 8 | (*cell >> SHADOW_ODD_SHIFT & 1) << 4;
            uint64_t address = base + (index << SHADOW_CELL_BITS) + within;
            uint64_t bit = plane * SHADOW_PLANE + index;

            append(reader->blocks, address, size_of(cell), *cell >> SHADOW_SITE_SHIFT);
            if (reader->is_annotated && reader->ignored[bit / 32] >> bit % 32 & 1)
                spans_add(&reader->blocks->ignored, address, address + 1);
        }
    }
}

/* Copies the touched parts of a table, and adds their offsets, in cells, unless `indexes` is NULL.
 */
static void read_touched(const struct remote *remote, uint64_t address, void *table, size_t size,
                         struct spans *indexes)
{
    struct spans touched = {0};

    remote_touched(remote, (struct span){address, address + size}, 0, &touched);
    for (size_t i = 0; i < touched.count; i++) {
        struct span span = touched.items[i];
        uint64_t offset = span.start - address;
        size_t got =
            remote_read_some(remote, span.start, (char *)table + offset, span.end - span.start);

        if (indexes != NULL)
            spans_add(indexes, offset / sizeof(uint32_t), (offset + got) / sizeof(uint32_t));
    }
    spans_free(&touched);
}

static void read_leaf(struct reader *reader, uint64_t leaf, uint64_t base)
{
    struct spans indexes = {0};

    for (uint64_t plane = 0; plane < reader->planes; plane++)
        read_touched(reader->remote, leaf + plane * PLANE_BYTES, reader->cells[plane], PLANE_BYTES,
                     &indexes);
    if (reader->is_annotated) {
        size_t size = (size_t)reader->planes * SHADOW_PLANE / 8;

        memset(reader->ignored, 0, size);
        read_touched(reader->remote, leaf + (uint64_t)reader->planes * PLANE_BYTES, reader->ignored,
                     size, NULL);
    }
    spans_tidy(&indexes);
    for (size_t i = 0; i < indexes.count; i++) {
        struct span span = indexes.items[i];

        decode(reader, base, span);
        for (size_t plane = 0; plane < reader->planes; plane++)
            memset(&reader->cells[plane][span.start], 0,
                   (span.end - span.start) * sizeof **reader->cells);
    }
    spans_free(&indexes);
}

/* One that is not aligned is damaged, and its cells would not be whole. */
static bool is_node(uint64_t address)
{
    return address != 0 && address % sizeof address == 0;
}

bool blocks_read(struct blocks *blocks, const struct remote *remote, const struct tracker *tracker,
                 struct error *error)
{
    struct reader *reader = memory_allocate(1, sizeof *reader);

    *blocks = (struct blocks){.items = memory_allocate(0, sizeof *blocks->items)};
    reader->remote = remote;
    reader->blocks = blocks;
    reader->planes = tracker->layout.shadow_planes;
    reader->is_annotated = tracker->flags & LEDGER_ANNOTATED;
    read_touched(remote, tracker->layout.shadow_top, reader->top, sizeof reader->top, NULL);
    for (uint64_t high = 0; high < 1 << SHADOW_TOP_BITS; high++) {
        if (!is_node(reader->top[high]))
            continue;
        memset(reader->middle, 0, sizeof reader->middle);
        read_touched(remote, reader->top[high], reader->middle, sizeof reader->middle, NULL);
        for (uint64_t low = 0; low < 1 << SHADOW_MIDDLE_BITS; low++) {
            if (is_node(reader->middle[low]))
                read_leaf(reader, reader->middle[low],
                          (high << SHADOW_MIDDLE_BITS | low) << SHADOW_LEAF_BITS);
        }
    }
    free(reader);
    return remote_check(remote, error);
}

void blocks_free(struct blocks *blocks)
{
    free(blocks->items);
    spans_free(&blocks->ignored);
    *blocks = (struct blocks){0};
}
