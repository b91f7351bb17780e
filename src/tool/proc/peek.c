#include "proc/peek.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A prime, since the tops of stacks lie a power of two apart. */
enum { PAGE_COUNT = 61 };

struct peek_page {
    uint64_t start; /* 0 if it holds nothing */
    uint8_t bytes[ARCH_SMALLEST_PAGE];
};

void peek_open(struct peek *peek, const struct remote *remote, const struct maps *maps)
{
    *peek = (struct peek){remote, maps, memory_allocate(PAGE_COUNT, sizeof *peek->pages)};
}

void peek_close(struct peek *peek)
{
    free(peek->pages);
    peek->pages = NULL;
}

static const struct peek_page *page_at(struct peek *peek, uint64_t start)
{
    struct peek_page *page = &peek->pages[start / ARCH_SMALLEST_PAGE % PAGE_COUNT];

    if (start == 0 || page->start != start) {
        const struct maps_entry *entry = maps_find(peek->maps, start);

        page->start = 0;
        if (entry == NULL || !entry->readable ||
            !remote_read(peek->remote, start, page->bytes, sizeof page->bytes))
            return NULL;
        page->start = start;
    }
    return page;
}

bool peek_read(struct peek *peek, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t skipped = (address + done) % ARCH_SMALLEST_PAGE;
        const struct peek_page *page = page_at(peek, address + done - skipped);
        size_t part = MIN(size - done, ARCH_SMALLEST_PAGE - skipped);

        if (page == NULL)
            return false;
        memcpy((char *)buffer + done, page->bytes + skipped, part);
        done += part;
    }
    return true;
}
