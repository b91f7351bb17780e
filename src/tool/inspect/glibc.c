#include "inspect/glibc.h"

#include "base/memory.h"
#include "format/runtime.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BIN_COUNT = 127,
    TOP_TRIES = 100,
    SCATTERED = 2,          /* among an arena's flags */
    IN_HUGE_PAGES = 1,      /* from 2.43, in the offset of an mmapped chunk */
    LARGEST_DATA = 1 << 20, /* libc's is a few pages */
    LARGEST_BSS = 64 << 10,
    NAMES_END = 512 << 10, /* in libc's file, of the names of its symbols and versions */
};

/* An arena is a head, then fast bins up to 2.42, and then a body. */
struct arena_head {
    uint32_t lock, flags;
};

static const uint64_t body_offsets[] = {96, sizeof(struct arena_head)};

struct arena_body {
    uint64_t top, last_remainder;
    uint64_t bins[BIN_COUNT][2];
    uint32_t bin_map[4];
    uint64_t next, next_free, threads, bytes, most_bytes;
};

/* Begins each secondary heap. An arena lies just past that of its first heap. */
struct heap_header {
    uint64_t arena, previous, size, accessible_size;
};

uint64_t glibc_usable_size(const struct blocks_item *block, uint64_t size_and_flags)
{
    uint64_t size = glibc_size(size_and_flags), usable = size - ARCH_WORD;

    /* pvalloc rounds up to a page, and 2.42's cache of large chunks to nearly double. */
    if ((size_and_flags & GLIBC_MMAPPED) || size < GLIBC_SMALLEST_CHUNK ||
        size % GLIBC_ALIGNMENT != 0 || usable - block->size >= 2 * arch_page() + block->size)
        return 0;
    return usable;
}

struct span glibc_own_mapping(const struct blocks_item *block, struct glibc_chunk header)
{
    uint64_t chunk = block->address - sizeof header;
    uint64_t offset = header.before & ~(uint64_t)IN_HUGE_PAGES;
    uint64_t end = chunk + glibc_size(header.size_and_flags);
    /* What is left over from aligning is less than twice the alignment. That does not bound the
     * offset, which realloc keeps when it moves the mapping to any other page. */
    uint64_t slack = 2 * ((block->address & -block->address) + arch_page());
    uint64_t huge_page = arch_page() / ARCH_WORD * arch_page(); /* what one page table maps */

    /* From 2.43 the size leaves room for another header. */
    if (arch_page_offset(end + sizeof header) == 0)
        end += sizeof header;
    if ((header.size_and_flags & GLIBC_FLAGS) != GLIBC_MMAPPED ||
        arch_page_offset((chunk - offset) | end) != 0 || offset >= chunk ||
        end < blocks_end(block) ||
        end - blocks_end(block) > slack + MAX(huge_page, (uint64_t)block->size))
        return (struct span){0};
    return (struct span){chunk - offset, end};
}

struct span glibc_mapping_of(uint64_t chunk, struct glibc_chunk header)
{
    uint64_t half = glibc_size(header.size_and_flags) / 2;

    if (half >> BLOCKS_SIZE_BITS != 0)
        return (struct span){0};
    return glibc_own_mapping(
        &(struct blocks_item){chunk + sizeof header, half & BLOCKS_SIZE_MASK, 0}, header);
}

/* An empty bin is two words that point where its header would be, were it a chunk. */
static bool is_empty_bin(const uint64_t bin[2], uint64_t address)
{
    return bin[0] == address - sizeof(struct glibc_chunk) && bin[1] == bin[0];
}

/* Where the body of the arena lies in it, by its last bin, which is always empty. 0 if unknown. */
static uint64_t measure_arena(const struct remote *remote, uint64_t arena)
{
    for (size_t i = 0; i < sizeof body_offsets / sizeof *body_offsets; i++) {
        uint64_t last = arena + body_offsets[i] + offsetof(struct arena_body, bins[BIN_COUNT - 1]);
        uint64_t bin[2];

        if (remote_read_if_touched(remote, last, bin, sizeof bin) && is_empty_bin(bin, last))
            return body_offsets[i];
    }
    return 0;
}

bool glibc_read_lists(const struct remote *remote, uint64_t arena, struct glibc_lists *lists)
{
    uint64_t offset = measure_arena(remote, arena);
    struct arena_body body;

    if (offset == 0 || !remote_read_if_touched(remote, arena + offset, &body, sizeof body))
        return false;
    *lists = (struct glibc_lists){body.top, .next = body.next, .bytes = body.bytes};
    return offset < sizeof lists->fast || remote_read(remote, arena + offset - sizeof lists->fast,
                                                      lists->fast, sizeof lists->fast);
}

/* The top's start moves with each allocation, but its end stays. */
static uint64_t find_top_end(const struct remote *remote, uint64_t body)
{
    for (int tries = 0; tries < TOP_TRIES; tries++) {
        uint64_t top, again;
        struct glibc_chunk header;

        if (remote_read(remote, body, &top, sizeof top) &&
            remote_read_if_touched(remote, top, &header, sizeof header) &&
            remote_read(remote, body, &again, sizeof again) && again == top &&
            (top + glibc_size(header.size_and_flags)) % arch_page() == 0)
            return top + glibc_size(header.size_and_flags);
    }
    return 0;
}

/* Arenas form a ring, so the next is this one or another of the same layout. */
static bool read_main_arena(const struct remote *remote, uint64_t address,
                            struct glibc_arena *arena)
{
    struct arena_body body;
    struct arena_head head;

    if (!remote_read_if_touched(remote, address, &body, sizeof body))
        return false;

    uint64_t offset = measure_arena(remote, body.next), start = address - offset;

    if (offset == 0 || (body.next != start && body.next % GLIBC_HEAP_ALIGNMENT >= arch_page()) ||
        !remote_read_if_touched(remote, start, &head, sizeof head))
        return false;
    *arena = (struct glibc_arena){.place = {start, address + sizeof body},
                                  .bytes = body.bytes,
                                  .is_scattered = (head.flags & SCATTERED) != 0};
    if (arena->is_scattered)
        arena->top_end = find_top_end(remote, address);
    return true;
}

/* libc_malloc_debug.so has a malloc of its own. */
static bool is_libc_data(const struct maps_entry *entry)
{
    const char *name = basename(entry->name);

    return entry->writable && !entry->shared && entry->end - entry->start <= LARGEST_DATA &&
           strncmp(name, "libc", strlen("libc")) == 0 && strspn(name + strlen("libc"), ".-_") > 0;
}

bool glibc_find_main_arena(const struct remote *remote, const struct maps_entry *entry,
                           struct glibc_arena *arena)
{
    struct spans written = {0};
    bool is_found = false;

    if (is_libc_data(entry))
        remote_touched(remote, (struct span){entry->start, entry->end}, REMOTE_FILE, &written);
    for (size_t i = 0; i < written.count && !is_found; i++) {
        struct span span = written.items[i];
        uint64_t *words = memory_allocate(span.end - span.start, 1);
        size_t count =
            remote_read_some(remote, span.start, words, span.end - span.start) / ARCH_WORD;

        for (; count >= 2 && !is_found; count--) {
            uint64_t bin = span.start + (count - 2) * ARCH_WORD;

            is_found = is_empty_bin(&words[count - 2], bin) &&
                       read_main_arena(
                           remote, bin - offsetof(struct arena_body, bins[BIN_COUNT - 1]), arena);
        }
        free(words);
    }
    spans_free(&written);
    return is_found;
}

static bool has_name(const char *text, const char *name)
{
    return memmem(text, NAMES_END, name, strlen(name) + 1) != NULL;
}

bool glibc_is_old(const struct remote *remote, const struct maps_entry *entry)
{
    /* Only those are installed under such a name, but a copy may have any. */
    if (runtime_starts_with(basename(entry->name), "libc-2."))
        return true;

    char *path = memory_format("root%s", entry->name), *text = memory_allocate(NAMES_END, 1);
    struct stat status;
    bool is_it = fstatat(remote->folder, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
                 !entry->deleted;
    int file = is_it ? openat(remote->folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    /* From the file, so that the process gains no page. */
    bool is_old = read(file, text, NAMES_END) > 0 && has_name(text, "gnu_get_libc_version") &&
                  !has_name(text, "GLIBC_2.34");

    if (file >= 0)
        close(file);
    free(text);
    free(path);
    return is_old;
}

struct span glibc_data_around(const struct maps *maps, uint64_t main_arena)
{
    const struct maps_entry *entry = maps_find(maps, main_arena), *next = entry + 1;
    bool has_bss =
        next < maps->entries + maps->count && next->start == entry->end && maps_is_anonymous(next);

    return (struct span){entry->start,
                         has_bss ? MIN(next->end, entry->end + LARGEST_BSS) : entry->end};
}

static bool read_heap_header(const struct remote *remote, uint64_t start,
                             struct heap_header *header)
{
    return remote_read_if_touched(remote, start, header, sizeof *header) && header->size > 0 &&
           header->size <= header->accessible_size && header->accessible_size <= (start & -start) &&
           (header->size | header->accessible_size) % arch_page() == 0 &&
           header->previous % GLIBC_HEAP_ALIGNMENT == 0 &&
           header->arena % GLIBC_HEAP_ALIGNMENT >= sizeof *header &&
           header->arena % GLIBC_HEAP_ALIGNMENT < arch_page();
}

uint64_t glibc_arena_of(const struct remote *remote, uint64_t address)
{
    uint64_t start = arch_page_down(address);
    struct heap_header header;

    return start % GLIBC_HEAP_ALIGNMENT == 0 && read_heap_header(remote, start, &header)
               ? header.arena
               : 0;
}

bool glibc_read_heap(const struct remote *remote, uint64_t start, struct span *whole,
                     struct span *chunks)
{
    struct heap_header header, first;

    if (!read_heap_header(remote, start, &header) ||
        !read_heap_header(remote, arch_page_down(header.arena), &first) ||
        first.arena != header.arena || first.previous != 0)
        return false;

    uint64_t offset = measure_arena(remote, header.arena);
    uint64_t used = header.arena % arch_page();

    if (arch_page_down(header.arena) == start)
        used += offset + sizeof(struct arena_body);
    *whole = (struct span){start, start + header.accessible_size};
    *chunks = (struct span){start + roundup(used, (uint64_t)GLIBC_ALIGNMENT), start + header.size};
    return offset != 0;
}
