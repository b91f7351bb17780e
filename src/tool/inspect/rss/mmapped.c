#include "inspect/rss/mmapped.h"

#include "base/array.h"

#include <sys/param.h>

enum { DEFAULT_MOST_MAPPINGS = 65536 };

/* A part of malloc's parameters. From 2.35 the counts lie four bytes earlier. */
struct parameters {
    uint32_t counts[4]; /* one of the first two is how many mappings are allowed */
    uint64_t bytes, highest_bytes, first_heap;
};

struct search {
    struct glibc_rows *chunks;
    struct window *window;
    uint64_t found, wanted;
};

/* 0 if they are not found. */
static uint64_t find_parameters(struct window *window, const struct heaps *heaps, struct span data)
{
    for (uint64_t at = data.start; at < data.end; at += ARCH_WORD) {
        uint64_t word = window_word(window, at);
        struct parameters seen;

        if ((word >> 32 == DEFAULT_MOST_MAPPINGS || (uint32_t)word == DEFAULT_MOST_MAPPINGS) &&
            remote_read_if_touched(window->remote, at, &seen, sizeof seen) &&
            spans_contain(&heaps->arenas, seen.first_heap) &&
            (seen.bytes | seen.highest_bytes) % arch_page() == 0)
            return at;
    }
    return 0;
}

/* Of the libc of each link namespace. UINT64_MAX if it is not known. */
static uint64_t read_sum(struct window *window, const struct maps *maps, const struct heaps *heaps)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < heaps->main_arenas.count; i++) {
        uint64_t at = find_parameters(window, heaps,
                                      glibc_data_around(maps, heaps->main_arenas.items[i].start));
        struct parameters parameters;

        if (at == 0 || !remote_read(window->remote, at, &parameters, sizeof parameters))
            return UINT64_MAX;
        sum += parameters.bytes;
    }
    return sum;
}

/* Returns the end of the chunk that begins the page, or 0. An aligned block has a header of its own
 * further in, but the first one stays. */
static uint64_t try_page(struct search *search, uint64_t page, uint64_t limit)
{
    struct glibc_chunk header;

    if (!spans_contain(&search->window->written, page) ||
        !remote_read(search->window->remote, page, &header, sizeof header))
        return 0;

    struct span mapping = glibc_mapping_of(page, header);

    if (mapping.start != page || mapping.end <= page || mapping.end > limit)
        return 0;
    ARRAY_PUSH(search->chunks, mapping);
    search->found += mapping.end - mapping.start;
    return mapping.end;
}

static void search_area(struct search *search, struct span area)
{
    const struct spans *written = &search->window->written;

    for (uint64_t page = area.start; search->found != search->wanted;) {
        size_t next = spans_search(written, page);

        page = next < written->count ? MAX(page, written->items[next].start) : area.end;
        if (page >= area.end)
            return;

        uint64_t end = try_page(search, page, area.end);

        page = end != 0 ? end : page + arch_page();
    }
}

static int compare_sizes(const void *left, const void *right)
{
    const struct span *a = left, *b = right;

    return ARRAY_ORDER_BY({a->end - a->start, b->end - b->start}, {a->start, b->start});
}

uint64_t mmapped_find(struct glibc_rows *chunks, struct window *window, const struct maps *maps,
                      const struct heaps *heaps, const struct spans *areas)
{
    struct search search = {chunks, window, .wanted = read_sum(window, maps, heaps)};
    struct glibc_rows rest = {0};

    /* Most begin an area or follow another. A runtime's own huge heap is searched last, if at all.
     */
    for (size_t i = 0; i < areas->count && search.wanted != 0; i++) {
        struct span area = areas->items[i];

        for (uint64_t end; (end = try_page(&search, area.start, area.end)) != 0;)
            area.start = end;
        ARRAY_PUSH(&rest, area);
    }
    ARRAY_SORT(rest.items, rest.count, compare_sizes);
    for (size_t i = 0; i < rest.count; i++)
        search_area(&search, rest.items[i]);
    free(rest.items);
    ARRAY_SORT(chunks->items, chunks->count, spans_compare_starts);

    uint64_t later = read_sum(window, maps, heaps);
    uint64_t least = MIN(search.wanted, later), most = MAX(search.wanted, later);

    if (most == UINT64_MAX)
        return 0;
    return search.found < least ? least - search.found : search.found - MIN(search.found, most);
}
