#include "inspect/rss/recheck.h"

#include "base/array.h"

/* A block that comes and goes is recorded and then gone in at most one look of four. */
enum { MOST_LOOKS = 12, SAMPLED_BLOCKS = 256 };

static int compare_blocks(const void *left, const void *right)
{
    const struct blocks_item *a = left, *b = right;

    return ARRAY_ORDER_BY({a->address, b->address}, {a->size, b->size});
}

static void keep_common(struct blocks *blocks, const struct blocks *others)
{
    size_t kept = 0;

    for (size_t i = 0; i < blocks->count; i++) {
        if (ARRAY_FIND(&blocks->items[i], others->items, others->count, compare_blocks) != NULL)
            blocks->items[kept++] = blocks->items[i];
    }
    blocks->count = kept;
}

static void sample_headers(struct heaps *heaps, const struct remote *remote,
                           const struct blocks *blocks)
{
    for (size_t i = 0; i < blocks->count; i += blocks->count / SAMPLED_BLOCKS + 1) {
        const struct blocks_item *block = &blocks->items[i];
        struct glibc_chunk header;

        if (spans_contain(&heaps->arenas, block->address) &&
            glibc_read_header(remote, block, &header) &&
            glibc_usable_size(block, header.size_and_flags) == 0)
            ARRAY_PUSH(&heaps->misfits, *block);
    }
    ARRAY_SORT(heaps->misfits.items, heaps->misfits.count, compare_blocks);
}

static void look_again(struct heaps *heaps, const struct remote *remote,
                       const struct tracker *tracker, const struct profile *profile)
{
    struct blocks blocks = {0};
    struct maps maps = {0};
    struct heaps again;
    struct error error;

    if (blocks_read(&blocks, remote, tracker, &error) &&
        maps_read(&maps, remote, MAPS_SIZES, &error)) {
        heaps_find(&again, remote, &maps, &blocks, profile);
        keep_common(&heaps->misfits, &blocks);
        sample_headers(&again, remote, &heaps->misfits);
        keep_common(&again.misfits, &heaps->misfits);
        if (again.unmatched_size != heaps->unmatched_size)
            again.unmatched_size = 0;
        heaps_check(&again, tracker, &blocks);
        spans_add_all(&again.all, &heaps->all);
        spans_add_all(&again.arenas, &heaps->arenas);
        heaps_free(heaps);
        *heaps = again;
    }
    maps_free(&maps);
    blocks_free(&blocks);
}

void recheck_layout(struct heaps *heaps, const struct remote *remote, const struct tracker *tracker,
                    const struct blocks *blocks, const struct profile *profile)
{
    if (!tracker_serves_glibc(tracker))
        return;
    sample_headers(heaps, remote, blocks);
    heaps_check(heaps, tracker, blocks);
    for (int looks = 1;
         looks < MOST_LOOKS && heaps->unknown_layout != NULL && heaps->main_arenas.count > 0;
         looks++)
        look_again(heaps, remote, tracker, profile);
}
