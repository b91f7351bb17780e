#include "inspect/rss/pins.h"

#include "base/memory.h"

#include <sys/param.h>

enum { SMALLEST = 8, ALIGNMENT = 16 };

struct walk {
    const struct pins_input *input;
    const struct blocks_item *next, *end; /* the first block that is not below the page */
    const struct blocks_item *uncounted;  /* no block from here on has been charged yet */
    bool is_glibc;
    struct residency_heap *heap;
    uint64_t live;
};

/* The least that the block takes from the allocator. Without it, a page full of tiny blocks would
 * seem mostly free. */
static uint64_t footprint(const struct walk *walk, uint64_t size)
{
    if (walk->is_glibc)
        return glibc_chunk_for(size);
    return size <= SMALLEST ? SMALLEST : roundup(size, (uint64_t)ALIGNMENT);
}

static uint64_t overlap(struct span page, uint64_t start, uint64_t size)
{
    return MIN(page.end, start + size) - MAX(page.start, start);
}

static struct residency_pin *pin_of(const struct walk *walk, const struct blocks_item *block)
{
    uint32_t site = profile_find_ledger_site(walk->input->profile, block->site);

    return site != PROFILE_NONE ? &walk->heap->pins[site] : &walk->heap->unsited;
}

static struct residency_pin *charge(struct walk *walk, const struct blocks_item *block,
                                    uint64_t bytes)
{
    struct residency_pin *pin = pin_of(walk, block);

    pin->bytes += bytes;
    if (block >= walk->uncounted) {
        pin->survivors.bytes += block->size;
        pin->survivors.blocks++;
        walk->uncounted = block + 1;
    }
    return pin;
}

/* glibc shrinks a heap from the top alone, so there the next block above holds the page. */
static void take_empty_page(struct walk *walk, struct span page)
{
    const struct spans *arenas = &walk->input->heaps->arenas;
    size_t arena = spans_search(arenas, page.start);
    uint64_t size = page.end - page.start;

    walk->heap->empty += size;
    if (!walk->is_glibc || arena == arenas->count || arenas->items[arena].start > page.start)
        return;

    const struct spans *untracked = walk->input->untracked;
    size_t above = spans_search(untracked, page.start);
    uint64_t end = arenas->items[arena].end;

    /* It would stay without the blocks that came later. */
    if (above < untracked->count && untracked->items[above].start < end)
        walk->heap->unsited.bytes += size;
    else if (walk->next < walk->end && walk->next->address < end)
        charge(walk, walk->next, size)->empty_bytes += size;
}

static void take_page(struct walk *walk, struct span page)
{
    uint64_t untracked = spans_bytes_within(walk->input->untracked, page.start, page.end);
    uint64_t size = page.end - page.start, live = 0, taken = untracked, count = 0;

    while (walk->next < walk->end && walk->next->address < page.start &&
           blocks_end(walk->next) <= page.start)
        walk->next++;
    for (const struct blocks_item *block = walk->next;
         block < walk->end && block->address < page.end; block++, count++) {
        uint64_t bytes = overlap(page, block->address, block->size);

        live += bytes;
        pin_of(walk, block)->live_bytes += bytes;
        taken += overlap(page, block->address, footprint(walk, block->size));
        if (block->site < walk->input->tracker->first_site)
            walk->heap->inherited += bytes;
    }
    if (count == 0 && untracked == 0) {
        take_empty_page(walk, page);
        return;
    }

    uint64_t pinned = taken <= size / 2 ? size - taken : 0;

    walk->live += live;
    walk->heap->sparse += pinned;
    walk->heap->slack += size - live - untracked - pinned;
    walk->heap->unsited.bytes += untracked > 0 ? pinned : 0;
    for (uint64_t i = 0; pinned > 0 && untracked == 0 && i < count; i++)
        charge(walk, walk->next + i, pinned / count + (i < pinned % count));
}

uint64_t pins_measure(struct residency_heap *heap, const struct pins_input *input,
                      const struct spans *resident)
{
    const struct blocks *blocks = input->blocks;
    struct walk walk = {
        .input = input, .is_glibc = tracker_serves_glibc(input->tracker), .heap = heap};

    *heap = (struct residency_heap){
        .live.blocks = blocks->count,
        .pins = memory_allocate(input->profile->site_count, sizeof *heap->pins),
    };
    walk.next = walk.uncounted = blocks->items;
    walk.end = blocks->items + blocks->count;
    for (size_t i = 0; i < blocks->count; i++)
        heap->live.bytes += blocks->items[i].size;
    for (size_t i = 0; i < resident->count; i++) {
        struct span span = resident->items[i];

        for (uint64_t page = arch_page_down(span.start); page < span.end; page += arch_page())
            take_page(&walk,
                      (struct span){MAX(page, span.start), MIN(page + arch_page(), span.end)});
    }
    return walk.live;
}
