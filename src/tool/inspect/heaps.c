#include "inspect/heaps.h"

#include "proc/procfs.h"

#include <string.h>
#include <sys/param.h>

enum {
    SECONDARY_SIZE = 64 << 20, /* and their alignment */
    CHUNK_FLAGS = 7,
    CHUNK_MMAPPED = 2,
};

/* Begins each of glibc's secondary heaps. An arena lies just past that of its first heap. */
struct secondary_header {
    uint64_t arena, previous, size, accessible_size;
};

/* Lies before each of glibc's blocks. */
struct chunk_header {
    uint64_t offset; /* if it is mmapped: from the start of the mapping */
    uint64_t size_and_flags;
};

static bool read_secondary(const struct remote *remote, uint64_t start,
                           struct secondary_header *header)
{
    return remote_read_if_touched(remote, start, header, sizeof *header) && header->size > 0 &&
           header->size <= header->accessible_size && header->accessible_size <= SECONDARY_SIZE &&
           (header->size | header->accessible_size) % ARCH_PAGE == 0 &&
           header->previous % SECONDARY_SIZE == 0 &&
           header->arena % SECONDARY_SIZE >= sizeof *header &&
           header->arena % SECONDARY_SIZE < ARCH_PAGE;
}

static void add_secondaries(struct spans *arenas, const struct remote *remote,
                            const struct maps_entry *entry)
{
    for (uint64_t start = roundup(entry->start, (uint64_t)SECONDARY_SIZE); start < entry->end;
         start += SECONDARY_SIZE) {
        struct secondary_header header, first;

        if (read_secondary(remote, start, &header) &&
            read_secondary(remote, arch_page_down(header.arena), &first) &&
            first.arena == header.arena && first.previous == 0)
            spans_add(arenas, start, start + header.accessible_size);
    }
}

static void find_arenas(struct spans *arenas, const struct remote *remote, const struct maps *maps)
{
    uint64_t fields[PROCFS_FIELDS];

    /* Without address randomization, the executable's .bss may be in the heap's mapping. */
    procfs_read_stat(remote_file(remote, "stat"), fields);
    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];

        if (strcmp(entry->name, "[heap]") == 0)
            spans_add(arenas, MAX(entry->start, fields[PROCFS_START_BRK]), entry->end);
        else if (maps_is_anonymous(entry) && entry->writable)
            add_secondaries(arenas, remote, entry);
    }
    spans_tidy(arenas);
}

/* The mapping of an mmapped chunk, or else the block alone. */
static struct span extent_of(const struct remote *remote, const struct blocks_item *block)
{
    struct span alone = {block->address, blocks_end(block)};
    uint64_t chunk = block->address - sizeof(struct chunk_header);
    struct chunk_header header;

    /* Such a block is at the first place in a page that has its alignment. */
    if (!powerof2(block->address % ARCH_PAGE) ||
        !remote_read_if_touched(remote, chunk, &header, sizeof header) ||
        (header.size_and_flags & CHUNK_FLAGS) != CHUNK_MMAPPED)
        return alone;

    struct span mapping = {chunk - header.offset, chunk + header.size_and_flags - CHUNK_MMAPPED};
    /* What is skipped for alignment, before and after, is less than twice the alignment. */
    uint64_t slack = 2 * ((block->address & -block->address) + ARCH_PAGE);

    if ((mapping.start | mapping.end) % ARCH_PAGE != 0 || header.offset > slack ||
        mapping.end < alone.end || mapping.end - alone.end > MAX(slack, 2 << 20))
        return alone;
    return mapping;
}

static void add_outlying_blocks(struct spans *all, const struct remote *remote,
                                const struct blocks *blocks)
{
    struct spans outlying = {0};
    size_t next = 0;

    for (size_t i = 0; i < blocks->count; i++) {
        const struct blocks_item *block = &blocks->items[i];

        while (next < all->count && all->items[next].end <= block->address)
            next++;
        if (next < all->count && all->items[next].start <= block->address &&
            all->items[next].end >= blocks_end(block))
            continue;

        struct span extent = extent_of(remote, block);

        spans_add(&outlying, extent.start, extent.end);
    }
    for (size_t i = 0; i < outlying.count; i++)
        spans_add(all, outlying.items[i].start, outlying.items[i].end);
    spans_free(&outlying);
    spans_tidy(all);
}

void heaps_find(struct heaps *heaps, const struct remote *remote, const struct maps *maps,
                const struct blocks *blocks, const struct profile *profile)
{
    *heaps = (struct heaps){0};
    find_arenas(&heaps->arenas, remote, maps);
    for (size_t i = 0; i < heaps->arenas.count; i++)
        spans_add(&heaps->all, heaps->arenas.items[i].start, heaps->arenas.items[i].end);
    for (size_t i = 0; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];

        if (region->flags & LEDGER_REGION_ALLOCATOR)
            spans_add(&heaps->all, region->start, region->end);
    }
    spans_tidy(&heaps->all);
    add_outlying_blocks(&heaps->all, remote, blocks);
}

void heaps_free(struct heaps *heaps)
{
    spans_free(&heaps->all);
    spans_free(&heaps->arenas);
}
