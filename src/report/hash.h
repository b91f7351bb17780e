/* The hash that site ids are made of. Users would notice a change. */
#ifndef NMT_REPORT_HASH_H
#define NMT_REPORT_HASH_H

#include "profile/profile.h"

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

/* Of one build of a module, under the given name. */
static inline uint64_t hash_module(const struct profile_module *module, const char *name)
{
    uint64_t hash = hash_number(hash_number(0, module->file_size), module->file_mtime_ns);

    hash = hash_text(hash, name);
    for (size_t i = 0; i < module->build_id_size; i++)
        hash = hash_number(hash, module->build_id[i]);
    return hash;
}

#endif
