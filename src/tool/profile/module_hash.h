/* The hash that site ids are made of. Users would notice a change. */
#ifndef NMT_PROFILE_MODULE_HASH_H
#define NMT_PROFILE_MODULE_HASH_H

#include "base/hash.h"
#include "profile/profile.h"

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
