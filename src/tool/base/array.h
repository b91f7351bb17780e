/* Arrays that grow, and their order. */
#ifndef NMT_BASE_ARRAY_H
#define NMT_BASE_ARRAY_H

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>

/* The first three are variables, and are evaluated more than once. They may all begin as zero. */
#define ARRAY_APPEND(items, count, capacity, ...)                                                  \
    ((items) = (items) != NULL && (count) < (capacity)                                             \
                   ? (items)                                                                       \
                   : memory_grow(items, &(capacity), (count) + 1, sizeof *(items)),                \
     (items)[(count)++] = (__VA_ARGS__))

/* For a struct with the fields `items`, `count` and `capacity`. */
#define ARRAY_PUSH(list, ...)                                                                      \
    ARRAY_APPEND((list)->items, (list)->count, (list)->capacity, __VA_ARGS__)

/* qsort and bsearch, which must not be given the NULL of an empty array. */
#define ARRAY_FIND(key, items, count, compare)                                                     \
    ((count) > 0 ? bsearch(key, items, count, sizeof *(items), compare) : NULL)
#define ARRAY_SORT(items, count, compare)                                                          \
    ((count) > 0 ? qsort(items, count, sizeof *(items), compare) : (void)0)

/* Sets `index` to the first place where `is_before`, which reads it, is false, or to `count`. */
#define ARRAY_BISECT(index, count, is_before)                                                      \
    for (size_t low = 0, high = (count); (index) = low + (high - low) / 2, low < high;)            \
    (is_before) ? (low = (index) + 1) : (high = (index))

/* What a comparison returns, for rising order. */
static inline int array_order(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* The same by several keys, each a pair {left, right}: the first that differs decides. */
#define ARRAY_ORDER_BY(...)                                                                        \
    array_order_by((const uint64_t[][2]){__VA_ARGS__},                                             \
                   sizeof((const uint64_t[][2]){__VA_ARGS__}) / sizeof(uint64_t[2]))

static inline int array_order_by(const uint64_t keys[][2], size_t count)
{
    size_t i = 0;

    while (i + 1 < count && keys[i][0] == keys[i][1])
        i++;
    return array_order(keys[i][0], keys[i][1]);
}

#endif
