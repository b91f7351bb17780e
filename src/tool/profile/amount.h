/* Arithmetic on bytes and blocks together. */
#ifndef NMT_PROFILE_AMOUNT_H
#define NMT_PROFILE_AMOUNT_H

#include "profile/profile.h"

/* Adds modulo 2^64; false if that wrapped. */
static inline bool amount_add(struct profile_amount *sum, struct profile_amount more)
{
    sum->bytes += more.bytes;
    sum->blocks += more.blocks;
    return sum->bytes >= more.bytes && sum->blocks >= more.blocks;
}

/* False if a figure wrapped, and then `sum` is of no use. */
static inline bool amount_add_figures(struct profile_figures *sum,
                                      const struct profile_figures *more)
{
    bool wrapped = false;

#pragma GCC unroll 16
    for (size_t at = 0; at < offsetof(struct profile_figures, live_variance);
         at += sizeof(uint64_t)) {
        uint64_t *count = (uint64_t *)((char *)sum + at);

        wrapped |=
            __builtin_add_overflow(*count, *(const uint64_t *)((const char *)more + at), count);
    }
    sum->live_variance += more->live_variance;
    sum->allocated_variance += more->allocated_variance;
    return !wrapped;
}

/* Directly or not. It does not overflow, since both are parts of `live`. */
static inline struct profile_amount amount_all_lost(const struct profile_figures *figures)
{
    return (struct profile_amount){figures->lost.bytes + figures->indirect.bytes,
                                   figures->lost.blocks + figures->indirect.blocks};
}

/* Modulo 2^64. */
static inline struct profile_amount amount_less(struct profile_amount from,
                                                struct profile_amount taken)
{
    return (struct profile_amount){from.bytes - taken.bytes, from.blocks - taken.blocks};
}

static inline struct profile_amount amount_at_most(struct profile_amount amount,
                                                   struct profile_amount limit)
{
    return (struct profile_amount){amount.bytes < limit.bytes ? amount.bytes : limit.bytes,
                                   amount.blocks < limit.blocks ? amount.blocks : limit.blocks};
}

static inline bool amount_exceeds(struct profile_amount amount, struct profile_amount limit)
{
    return amount.bytes > limit.bytes || amount.blocks > limit.blocks;
}

static inline bool amount_is_zero(struct profile_amount amount)
{
    return amount.bytes == 0 && amount.blocks == 0;
}

#endif
