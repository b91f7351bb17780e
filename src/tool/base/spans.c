#include "base/spans.h"

#include "base/array.h"

#include <stdlib.h>
#include <sys/param.h>

void spans_add(struct spans *spans, uint64_t start, uint64_t end)
{
    struct span *last = spans->count > 0 ? &spans->items[spans->count - 1] : NULL;

    if (start >= end)
        return;
    if (last != NULL && start >= last->start && start <= last->end) {
        last->end = MAX(last->end, end);
        return;
    }
    ARRAY_PUSH(spans, (struct span){start, end});
}

int spans_compare_starts(const void *left_span, const void *right_span)
{
    const struct span *left = left_span, *right = right_span;

    return array_order(left->start, right->start);
}

void spans_tidy(struct spans *spans)
{
    struct spans tidy = {0};

    ARRAY_SORT(spans->items, spans->count, spans_compare_starts);
    for (size_t i = 0; i < spans->count; i++)
        spans_add(&tidy, spans->items[i].start, spans->items[i].end);
    spans_free(spans);
    *spans = tidy;
}

void spans_add_all(struct spans *spans, const struct spans *more)
{
    for (size_t i = 0; i < more->count; i++)
        spans_add(spans, more->items[i].start, more->items[i].end);
    spans_tidy(spans);
}

void spans_free(struct spans *spans)
{
    free(spans->items);
    *spans = (struct spans){0};
}

size_t spans_search(const struct spans *spans, uint64_t address)
{
    size_t index;

    ARRAY_BISECT(index, spans->count, spans->items[index].end <= address);
    return index;
}

bool spans_contain(const struct spans *spans, uint64_t address)
{
    size_t index = spans_search(spans, address);

    return index < spans->count && spans->items[index].start <= address;
}

int spans_compare_address(const void *address, const void *item)
{
    const uint64_t *key = address, *bounds = item;

    return (*key >= bounds[1]) - (*key < bounds[0]);
}

uint64_t spans_bytes(const struct spans *spans)
{
    return spans_bytes_within(spans, 0, UINT64_MAX);
}

uint64_t spans_bytes_within(const struct spans *spans, uint64_t start, uint64_t end)
{
    uint64_t bytes = 0;

    if (start >= end)
        return 0;
    for (size_t i = spans_search(spans, start); i < spans->count && spans->items[i].start < end;
         i++)
        bytes += MIN(spans->items[i].end, end) - MAX(spans->items[i].start, start);
    return bytes;
}

void spans_remove(struct spans *spans, const struct spans *other, struct spans *common)
{
    struct spans rest = {0};

    for (size_t i = 0; i < spans->count; i++) {
        struct span span = spans->items[i];

        for (size_t j = spans_search(other, span.start);
             j < other->count && other->items[j].start < span.end; j++) {
            struct span cut = other->items[j];

            spans_add(&rest, span.start, cut.start);
            if (common != NULL)
                spans_add(common, MAX(span.start, cut.start), MIN(span.end, cut.end));
            span.start = cut.end;
        }
        spans_add(&rest, span.start, span.end);
    }
    spans_free(spans);
    *spans = rest;
}
