/* The structures of glibc's malloc, which are private and differ between releases. Each is taken
 * for what it seems only if its fields agree with each other. No read maps a page. */
#ifndef NMT_INSPECT_GLIBC_H
#define NMT_INSPECT_GLIBC_H

#include "inspect/blocks.h"

enum {
    GLIBC_ALIGNMENT = 16,
    GLIBC_SMALLEST_CHUNK = 32,
    /* Chunks of this size close a part of the main arena that no other part follows. */
    GLIBC_FENCE = 16,
    /* A secondary heap is aligned to its limit: 64 MiB, or four huge pages of 2 MiB or more. */
    GLIBC_HEAP_ALIGNMENT = 8 << 20,
    GLIBC_FAST_BINS = 10, /* one for each size from the smallest on; none from 2.43 */
};

enum { GLIBC_PREVIOUS_IN_USE = 1, GLIBC_MMAPPED = 2, GLIBC_FLAGS = 7 };

/* Lies before each block. */
struct glibc_chunk {
    /* The last word of the block before. If it is mmapped: its offset in the mapping. */
    uint64_t before;
    uint64_t size_and_flags;
};

/* Each is filled by chunks. Unlike in a set of spans, neighbours stay apart. */
struct glibc_rows {
    struct span *items;
    size_t count, capacity;
};

struct glibc_arena {
    struct span place; /* of the structure itself */
    uint64_t top_end;  /* if it is scattered: past its last chunk, or 0 if that is being changed */
    uint64_t bytes;    /* that it has from the kernel */
    bool is_scattered; /* of a main arena: brk has failed or is not used, so it took mappings */
};

/* What any arena says of its chunks and of the others. */
struct glibc_lists {
    uint64_t top, fast[GLIBC_FAST_BINS]; /* chunks, or 0 */
    uint64_t next;                       /* arena, in a ring */
    uint64_t bytes;                      /* that it has from the kernel */
};

/* A block that waits in a cache or a fast bin has its link to the next XORed with its address. */
static inline uint64_t glibc_reveal(uint64_t block, uint64_t link)
{
    return link ^ block >> 12;
}

static inline uint64_t glibc_size(uint64_t size_and_flags)
{
    return size_and_flags & ~(uint64_t)GLIBC_FLAGS;
}

/* The least that a block of this size takes. */
static inline uint64_t glibc_chunk_for(uint64_t size)
{
    uint64_t chunk = (size + ARCH_WORD + GLIBC_ALIGNMENT - 1) / GLIBC_ALIGNMENT * GLIBC_ALIGNMENT;

    return chunk > GLIBC_SMALLEST_CHUNK ? chunk : GLIBC_SMALLEST_CHUNK;
}

/* False for a block whose memory is gone. */
static inline bool glibc_read_header(const struct remote *remote, const struct blocks_item *block,
                                     struct glibc_chunk *header)
{
    return remote_read_if_touched(remote, block->address - sizeof *header, header, sizeof *header);
}

/* How much of a block in an arena the program may use; 0 if its chunk cannot have that header. */
uint64_t glibc_usable_size(const struct blocks_item *block, uint64_t size_and_flags);

/* The mapping of a block that has one to itself; an empty span if its header is not of that kind.
 */
struct span glibc_own_mapping(const struct blocks_item *block, struct glibc_chunk header);

/* The same for a chunk whose block's size is not known. */
struct span glibc_mapping_of(uint64_t chunk, struct glibc_chunk header);

/* False unless an arena of a known layout lies at the address. */
bool glibc_read_lists(const struct remote *remote, uint64_t arena, struct glibc_lists *lists);

/* The arena of the secondary heap on whose first page the address lies; 0 if there is none. */
uint64_t glibc_arena_of(const struct remote *remote, uint64_t address);

/* The data and the .bss of the libc that has this main arena, and perhaps a little more. */
struct span glibc_data_around(const struct maps *maps, uint64_t main_arena);

/* Whether the mapping is the data of a libc, and holds a main arena of a known layout. */
bool glibc_find_main_arena(const struct remote *remote, const struct maps_entry *entry,
                           struct glibc_arena *arena);

/* Whether the libc that has this mapping is older than 2.34. Then no random key marks a cached
 * chunk, and links may be plain: 2.32 began to hide them, but so do some builds of 2.28. */
bool glibc_is_old(const struct remote *remote, const struct maps_entry *entry);

/* Whether a secondary heap of a known layout begins at `start`. Gives all that is accessible of it,
 * and the part that chunks fill. */
bool glibc_read_heap(const struct remote *remote, uint64_t start, struct span *whole,
                     struct span *chunks);

#endif
