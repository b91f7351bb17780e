#include "query/measures.h"

#include "profile/amount.h"

void measures_add(struct measures *sum, const struct measures *more)
{
    amount_add_figures(&sum->now, &more->now);
    amount_add_figures(&sum->before, &more->before);
    for (size_t i = 0; i < COLUMN_COUNT - COLUMN_FIRST_ADDED; i++)
        sum->added[i] += more->added[i];
}

enum usage_part usage_part_of(enum ledger_kind kind, bool is_arena)
{
    switch (kind) {
    case LEDGER_KIND_MAPPING:
        return is_arena ? USAGE_ARENA_MMAP : USAGE_MMAP;
    case LEDGER_KIND_STACK:
        return USAGE_STACK;
    case LEDGER_KIND_ARENA_BLOCK:
        return USAGE_ARENA_BLOCKS;
    default:
        return is_arena ? USAGE_ARENA_MALLOC : USAGE_MALLOC;
    }
}

struct measures usage_pair(const struct usage *usage, enum usage_part one, enum usage_part other)
{
    struct measures sum = usage->parts[one];

    measures_add(&sum, &usage->parts[other]);
    return sum;
}

struct measures usage_heap(const struct usage *usage)
{
    return usage_pair(usage, USAGE_MALLOC, USAGE_ARENA_MALLOC);
}

struct measures usage_sum(const struct usage *usage)
{
    struct measures sum = usage_heap(usage);

    sum.now.committed_bytes = sum.now.live.bytes;
    sum.before.committed_bytes = sum.before.live.bytes;
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        if (usage_is_mapped(part))
            measures_add(&sum, &usage->parts[part]);
    }
    return sum;
}
