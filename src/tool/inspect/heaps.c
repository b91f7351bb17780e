#include "inspect/heaps.h"

#include "base/array.h"
#include "inspect/scattered.h"
#include "proc/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_TUNABLES = 4096 };

/* The kernel shows anonymous huge pages as a deleted file. */
static bool may_be_heap(const struct maps_entry *entry)
{
    return maps_is_anonymous(entry) ||
           (!entry->shared && strcmp(entry->name, "/anon_hugepage") == 0);
}

/* A heap's header has been written, so a large reservation can be passed over. */
static uint64_t next_candidate(const struct remote *remote, uint64_t start, uint64_t end)
{
    if (start < end && end - start > GLIBC_HEAP_ALIGNMENT)
        start = remote_skip_untouched(remote, (struct span){start, end});
    return roundup(start, (uint64_t)GLIBC_HEAP_ALIGNMENT);
}

static void add_secondaries(struct heaps *heaps, const struct remote *remote,
                            const struct maps_entry *entry)
{
    for (uint64_t start = roundup(entry->start, (uint64_t)GLIBC_HEAP_ALIGNMENT); start < entry->end;
         start = next_candidate(remote, start + GLIBC_HEAP_ALIGNMENT, entry->end)) {
        struct span whole, chunks;

        if (!spans_contain(&heaps->arenas, start) &&
            glibc_read_heap(remote, start, &whole, &chunks)) {
            spans_add(&heaps->arenas, whole.start, whole.end);
            ARRAY_PUSH(&heaps->rows, chunks);
        }
    }
}

/* Before glibc 2.35, the loader takes the start of the brk heap for a copy of that variable. */
static uint64_t first_chunk_from(const struct remote *remote, uint64_t start)
{
    static const char name[] = "GLIBC_TUNABLES=";
    char text[LONGEST_TUNABLES] = "";

    if (remote_read_if_touched(remote, start, text, strlen(name)) && strcmp(text, name) == 0)
        start += strnlen(text, remote_read_some(remote, start, text, sizeof text)) + 1;
    return roundup(start, (uint64_t)GLIBC_ALIGNMENT);
}

static void find_arenas(struct heaps *heaps, const struct remote *remote, const struct maps *maps)
{
    uint64_t fields[PROCFS_FIELDS];
    struct spans brk = {0};

    /* Without address randomization, the executable's .bss may be in the heap's mapping. */
    procfs_read_stat(remote_file(remote, "stat"), fields);
    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];

        if (strcmp(entry->name, "[heap]") == 0)
            spans_add(&brk, MAX(entry->start, fields[PROCFS_START_BRK]), entry->end);
        else if (may_be_heap(entry) && entry->writable && maps_is_used(entry))
            add_secondaries(heaps, remote, entry);
    }
    for (size_t i = 0; i < brk.count; i++) {
        heaps->brk = (struct span){brk.items[0].start, brk.items[i].end};
        ARRAY_PUSH(&heaps->rows,
                   (struct span){first_chunk_from(remote, brk.items[i].start), brk.items[i].end});
    }
    spans_add_all(&heaps->arenas, &brk);
    spans_free(&brk);
}

struct spans heaps_find_unowned(const struct heaps *heaps, const struct maps *maps,
                                const struct profile *profile)
{
    struct spans unowned = {0}, regions = {0};

    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];

        if (may_be_heap(entry) && (entry->writable || maps_is_used(entry)))
            spans_add(&unowned, entry->start, entry->end);
    }
    for (size_t i = 0; i < profile->region_count; i++)
        spans_add(&regions, profile->regions[i].start, profile->regions[i].end);
    spans_add_all(&regions, &heaps->arenas);
    spans_remove(&unowned, &regions, NULL);
    spans_free(&regions);
    return unowned;
}

/* Keeps the rows from `first` on, unless they are too much for arenas that have `bytes`. Those may
 * have begun with the brk heap. */
static void keep_scattered(struct heaps *heaps, size_t first, uint64_t bytes)
{
    struct spans found = {0};

    for (size_t i = first; i < heaps->rows.count; i++)
        spans_add(&found, heaps->rows.items[i].start, heaps->rows.items[i].end);

    uint64_t mapped = spans_bytes(&found), with_brk = mapped + heaps->brk.end - heaps->brk.start;

    if (mapped != bytes && with_brk != bytes)
        heaps->unmatched_size = bytes;
    if (mapped == bytes || with_brk <= bytes)
        spans_add_all(&heaps->arenas, &found);
    else
        heaps->rows.count = first;
    spans_free(&found);
}

/* There is one in each link namespace. */
static void find_main_arenas(struct heaps *heaps, const struct remote *remote,
                             const struct maps *maps, const struct blocks *blocks,
                             const struct profile *profile)
{
    struct spans top_ends = {0};
    uint64_t bytes = 0;

    for (size_t i = 0; i < maps->count; i++) {
        struct glibc_arena arena;

        if (!glibc_find_main_arena(remote, &maps->entries[i], &arena))
            continue;
        heaps->is_old |= glibc_is_old(remote, &maps->entries[i]);
        spans_add(&heaps->main_arenas, arena.place.start, arena.place.end);
        if (arena.is_scattered && arena.bytes > 0) {
            spans_add(&top_ends, arena.top_end, arena.top_end + 1);
            bytes += arena.bytes;
        }
    }
    if (bytes > 0) {
        struct spans unowned = heaps_find_unowned(heaps, maps, profile);
        size_t first = heaps->rows.count;

        spans_tidy(&top_ends);
        scattered_find(&heaps->rows, remote, maps, blocks, &unowned, &top_ends);
        keep_scattered(heaps, first, bytes);
        spans_free(&unowned);
    }
    spans_free(&top_ends);
}

/* The mapping of an mmapped chunk, or else the block alone. */
static struct span extent_of(struct heaps *heaps, const struct remote *remote,
                             const struct blocks_item *block)
{
    struct span mapping = {0};
    struct glibc_chunk header;

    /* Such a block is at the first place in a page that has its alignment. */
    if (powerof2(arch_page_offset(block->address))) {
        if (!glibc_read_header(remote, block, &header))
            return (struct span){block->address, blocks_end(block)};
        mapping = glibc_own_mapping(block, header);
    }
    if (mapping.end != 0)
        return mapping;
    ARRAY_PUSH(&heaps->misfits, *block);
    return (struct span){block->address, blocks_end(block)};
}

static void add_outlying_blocks(struct heaps *heaps, const struct remote *remote,
                                const struct blocks *blocks)
{
    const struct spans *all = &heaps->all;
    struct spans outlying = {0};
    size_t next = 0;

    for (size_t i = 0; i < blocks->count; i++) {
        const struct blocks_item *block = &blocks->items[i];

        while (next < all->count && all->items[next].end <= block->address)
            next++;
        if (next < all->count && all->items[next].start <= block->address &&
            all->items[next].end >= blocks_end(block))
            continue;

        struct span extent = extent_of(heaps, remote, block);

        spans_add(&outlying, extent.start, extent.end);
    }
    spans_add_all(&heaps->all, &outlying);
    spans_free(&outlying);
}

void heaps_find(struct heaps *heaps, const struct remote *remote, const struct maps *maps,
                const struct blocks *blocks, const struct profile *profile)
{
    *heaps = (struct heaps){0};
    find_arenas(heaps, remote, maps);
    find_main_arenas(heaps, remote, maps, blocks, profile);
    ARRAY_SORT(heaps->rows.items, heaps->rows.count, spans_compare_starts);
    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];

        if (region->flags & LEDGER_REGION_ALLOCATOR)
            spans_add(&heaps->all, region->start, region->end);
    }
    spans_add_all(&heaps->all, &heaps->arenas);
    add_outlying_blocks(heaps, remote, blocks);
}

void heaps_check(struct heaps *heaps, const struct tracker *tracker, const struct blocks *blocks)
{
    heaps->unknown_layout = NULL;
    if (!tracker_serves_glibc(tracker) || blocks->count == 0)
        return;
    if (heaps->main_arenas.count == 0)
        heaps->unknown_layout = "the main arena was not found";
    else if (heaps->unmatched_size != 0)
        heaps->unknown_layout = HEAPS_WRONG_SUM;
    else if (heaps->misfits.count > 0)
        heaps->unknown_layout = spans_contain(&heaps->arenas, heaps->misfits.items[0].address)
                                    ? HEAPS_WRONG_HEADER
                                    : "a block lies in no heap that was found";
}

void heaps_free(struct heaps *heaps)
{
    spans_free(&heaps->all);
    spans_free(&heaps->arenas);
    free(heaps->rows.items);
    spans_free(&heaps->main_arenas);
    blocks_free(&heaps->misfits);
    *heaps = (struct heaps){0};
}
