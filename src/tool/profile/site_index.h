/* Finds a site of an array by its key. Nearly every search among a million sites is a miss, which
 * here reads one cache line, and in a chained table several. Zeroed, it is empty. */
#ifndef NMT_PROFILE_SITE_INDEX_H
#define NMT_PROFILE_SITE_INDEX_H

#include "profile/profile.h"

struct site_index {
    struct site_index_slot *slots;
    size_t capacity;
};

/* The index in `sites` of the one with an equal key. If there is none it is `count`, and the caller
 * must append it. Every site of the array must have come that way. */
uint32_t site_index_find(struct site_index *index, const struct profile_site *sites, size_t count,
                         const struct profile_site *key);

void site_index_free(struct site_index *index);

#endif
