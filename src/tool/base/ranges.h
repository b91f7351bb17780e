/* Finds which of many ranges, nested or overlapping, holds an address.
 *
 * Start from a zeroed struct, add every range, sort once, then find. */
#ifndef NMT_BASE_RANGES_H
#define NMT_BASE_RANGES_H

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    const void *value;
    uint32_t rank;
    uint32_t order;   /* of adding */
    uint32_t earlier; /* one more than the index of the last range that is open at `start`, or 0 */
};

struct ranges {
    struct range *items;
    size_t count, capacity;
};

/* An empty or reversed range is left out. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint32_t rank,
                const void *value);
void ranges_sort(struct ranges *ranges);

/* Of those that hold the address: the highest rank, then the latest start, then the first added.
 * NULL if there is none. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
void ranges_free(struct ranges *ranges);

#endif
