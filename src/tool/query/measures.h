/* The values of one row of the site table, or of a sum of rows. */
#ifndef NMT_QUERY_MEASURES_H
#define NMT_QUERY_MEASURES_H

#include "profile/profile.h"

struct measures {
    struct profile_figures now, before; /* the second is zero outside a diff */
    uint64_t *added;                    /* what analyses added, by column; NULL if they did not */
};

/* How memory was obtained. Each site is in one part. Arena blocks lie inside the other parts, so no
 * sum has them. */
enum usage_part {
    USAGE_MALLOC,
    USAGE_MMAP,
    USAGE_STACK,
    USAGE_ARENA_MALLOC,
    USAGE_ARENA_MMAP,
    USAGE_ARENA_BLOCKS,
    USAGE_PART_COUNT
};

/* All the memory of a category, or of a whole table. */
struct usage {
    struct measures parts[USAGE_PART_COUNT];
};

/* Adds the figures of both sides. Sums of one table's rows never overflow, because the profiles'
 * totals did not. */
void measures_add(struct measures *sum, const struct measures *more);

static inline bool measures_hold_any(const struct measures *measures)
{
    return measures->now.live.blocks > 0 || measures->before.live.blocks > 0;
}

/* `is_arena` says that the site's tag is an arena's. */
enum usage_part usage_part_of(enum ledger_kind kind, bool is_arena);

/* Whether the part's figures are reserved and committed bytes, and not blocks. */
static inline bool usage_is_mapped(enum usage_part part)
{
    return part == USAGE_MMAP || part == USAGE_STACK || part == USAGE_ARENA_MMAP;
}

static inline bool usage_is_heap(enum usage_part part)
{
    return part == USAGE_MALLOC || part == USAGE_ARENA_MALLOC;
}

/* Two parts together, such as mmap and the arenas' mmap. */
struct measures usage_pair(const struct usage *usage, enum usage_part one, enum usage_part other);
struct measures usage_heap(const struct usage *usage);

/* Everything, with `live.bytes` reserved. The heap counts as both reserved and committed. */
struct measures usage_sum(const struct usage *usage);

#endif
