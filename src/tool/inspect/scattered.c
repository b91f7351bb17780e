#include "inspect/scattered.h"

#include "base/array.h"
#include "proc/peek.h"

struct search {
    struct peek peek;
    struct spans touched;
    const struct spans *top_ends;
    const struct blocks_item *next, *end; /* the first block that is not below the page */
};

/* Zeros if it cannot be read. */
static struct glibc_chunk header_at(struct search *search, uint64_t chunk)
{
    struct glibc_chunk header = {0};

    if (spans_contain(&search->touched, chunk))
        peek_read(&search->peek, chunk, &header, sizeof header);
    return header;
}

/* Whether the top or two fences end just below the address. */
static bool ends_row(struct search *search, uint64_t address)
{
    return address % arch_page() == 0 &&
           (spans_contain(search->top_ends, address) ||
            (glibc_size(header_at(search, address - GLIBC_FENCE).size_and_flags) == GLIBC_FENCE &&
             glibc_size(header_at(search, address - 2 * GLIBC_FENCE).size_and_flags) ==
                 GLIBC_FENCE));
}

/* For a row whose chunks cannot be followed, because a thread is changing one. */
static uint64_t search_end(struct search *search, uint64_t chunk, uint64_t limit)
{
    for (uint64_t end = arch_page_down(chunk) + arch_page(); end <= limit; end += arch_page()) {
        if (ends_row(search, end))
            return end;
    }
    return 0;
}

/* Returns the end of the row, or 0 if none begins at `start`. */
static uint64_t follow_row(struct search *search, uint64_t start, uint64_t limit)
{
    const struct blocks_item *block = search->next;
    struct glibc_chunk first = header_at(search, start);
    bool has_block = false;

    if (first.before != 0 || (first.size_and_flags & GLIBC_FLAGS) != GLIBC_PREVIOUS_IN_USE)
        return 0;
    for (uint64_t chunk = start, size; chunk < limit; chunk += size) {
        size = glibc_size(header_at(search, chunk).size_and_flags);
        for (; block < search->end && block->address <= chunk + sizeof first; block++)
            has_block |= block->address == chunk + sizeof first;
        if (size == 0 || size % GLIBC_ALIGNMENT != 0 || size > limit - chunk)
            return has_block ? search_end(search, chunk, limit) : 0;
        if ((size == GLIBC_FENCE || spans_contain(search->top_ends, chunk + size)) &&
            ends_row(search, chunk + size))
            return chunk + size;
    }
    return 0;
}

/* Returns where the next row may begin. */
static uint64_t try_page(struct glibc_rows *rows, struct search *search, uint64_t page,
                         uint64_t limit)
{
    while (search->next < search->end && blocks_end(search->next) <= page)
        search->next++;
    if (search->next < search->end && search->next->address <= page)
        return arch_page_up(blocks_end(search->next));

    uint64_t end = follow_row(search, page, limit);

    if (end == 0)
        return page + arch_page();
    ARRAY_PUSH(rows, (struct span){page, end});
    return end;
}

void scattered_find(struct glibc_rows *rows, const struct remote *remote, const struct maps *maps,
                    const struct blocks *blocks, const struct spans *areas,
                    const struct spans *top_ends)
{
    struct search search = {
        .top_ends = top_ends, .next = blocks->items, .end = blocks->items + blocks->count};

    peek_open(&search.peek, remote, maps);
    for (size_t i = 0; i < areas->count; i++) {
        struct span area = areas->items[i];
        uint64_t page = 0;

        remote_touched(remote, area, 0, &search.touched);
        for (size_t j = 0; j < search.touched.count; j++) {
            struct span span = search.touched.items[j];

            if (page < span.start)
                page = arch_page_up(span.start);
            while (page < span.end)
                page = try_page(rows, &search, page, area.end);
        }
        spans_free(&search.touched);
    }
    peek_close(&search.peek);
}
