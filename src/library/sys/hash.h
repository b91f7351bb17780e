#ifndef NMT_SYS_HASH_H
#define NMT_SYS_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Only the high bits of the result depend on all of `value`. */
static inline uint64_t hash_spread(uint64_t value)
{
    return value * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = hash_spread(hash ^ value);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash_mix(hash, ((const uint8_t *)bytes)[i] + 1U);
    return hash;
}

#endif
