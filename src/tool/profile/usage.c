#include "profile/usage.h"

#include "profile/amount.h"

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

bool usage_is_mapped(enum usage_part part)
{
    return part == USAGE_MMAP || part == USAGE_STACK || part == USAGE_ARENA_MMAP;
}

/* No sum here overflows, because that of the profile's totals did not. */
struct profile_figures usage_pair(const struct usage *usage, enum usage_part one,
                                  enum usage_part other)
{
    struct profile_figures sum = usage->parts[one];

    amount_add_figures(&sum, &usage->parts[other]);
    return sum;
}

struct profile_figures usage_sum(const struct usage *usage)
{
    struct profile_figures sum = usage_pair(usage, USAGE_MALLOC, USAGE_ARENA_MALLOC);

    sum.committed_bytes = sum.live.bytes;
    for (enum usage_part part = 0; part < USAGE_PART_COUNT; part++) {
        if (usage_is_mapped(part))
            amount_add_figures(&sum, &usage->parts[part]);
    }
    return sum;
}

uint64_t usage_rss_bytes(const struct profile *profile)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];

        if (process->state == PROFILE_RUNNING &&
            (process->rss_bytes == 0 || __builtin_add_overflow(sum, process->rss_bytes, &sum)))
            return 0;
    }
    return sum;
}
