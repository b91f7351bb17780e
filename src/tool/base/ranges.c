#include "base/ranges.h"

#include "base/array.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint32_t rank,
                const void *value)
{
    struct range range = {start, end, value, rank, .order = (uint32_t)ranges->count};

    if (start < end && ranges->count < UINT32_MAX)
        ARRAY_PUSH(ranges, range);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *first = left, *second = right;

    /* A search runs backwards. */
    return ARRAY_ORDER_BY({first->start, second->start}, {second->order, first->order});
}

void ranges_sort(struct ranges *ranges)
{
    struct range *items = ranges->items;

    ARRAY_SORT(items, ranges->count, compare_ranges);
    for (uint32_t i = 0; i < ranges->count; i++) {
        uint32_t earlier = i;

        while (earlier != 0 && items[earlier - 1].end <= items[i].start)
            earlier = items[earlier - 1].earlier;
        items[i].earlier = earlier;
    }
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    const struct range *best = NULL;
    size_t next;

    ARRAY_BISECT(next, ranges->count, ranges->items[next].start <= address);
    for (; next != 0; next = ranges->items[next - 1].earlier) {
        const struct range *range = &ranges->items[next - 1];

        if (address < range->end && (best == NULL || range->rank > best->rank))
            best = range;
    }
    return best;
}

void ranges_free(struct ranges *ranges)
{
    free(ranges->items);
    *ranges = (struct ranges){0};
}
