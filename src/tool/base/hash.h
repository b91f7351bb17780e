/* The hash that site ids, and the keys of named generated code, are made of. Snapshots store it. */
#ifndef NMT_BASE_HASH_H
#define NMT_BASE_HASH_H

#include <stdint.h>

/* The finalizer of SplitMix64. */
static inline uint64_t hash_number(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) + UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++)
        hash = hash_number(hash, (unsigned char)*text);
    return hash;
}

#endif
