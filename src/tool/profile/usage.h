/* All the memory of a category or of a whole view, by how it was obtained. */
#ifndef NMT_PROFILE_USAGE_H
#define NMT_PROFILE_USAGE_H

#include "profile/profile.h"

/* Each site is in one. Arena blocks lie inside the other parts, so no sum has them. */
enum usage_part {
    USAGE_MALLOC,
    USAGE_MMAP,
    USAGE_STACK,
    USAGE_ARENA_MALLOC,
    USAGE_ARENA_MMAP,
    USAGE_ARENA_BLOCKS,
    USAGE_PART_COUNT
};

struct usage {
    struct profile_figures parts[USAGE_PART_COUNT];
};

/* `is_arena` says that the site's tag is an arena's. */
enum usage_part usage_part_of(enum ledger_kind kind, bool is_arena);

/* Whether the part's figures are reserved and committed bytes, and not blocks. */
bool usage_is_mapped(enum usage_part part);

/* Two parts together, such as malloc and the arenas' malloc. */
struct profile_figures usage_pair(const struct usage *usage, enum usage_part one,
                                  enum usage_part other);

/* Everything, with `live.bytes` reserved. The heap counts as both reserved and committed. */
struct profile_figures usage_sum(const struct usage *usage);

/* The kernel's RSS of the running processes together; 0 unless it is known of each. */
uint64_t usage_rss_bytes(const struct profile *profile);

#endif
