/* Numbers distinct keys from 0, in the order met, for a caller that keeps them in an array of its
 * own. intern.h keeps them itself.
 *
 * Nearly every search among a million stacks is a miss. Here that reads one cache line, and in a
 * chained table several. */
#ifndef NMT_BASE_LOOKUP_H
#define NMT_BASE_LOOKUP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOOKUP_NONE UINT32_MAX

/* Zeroed, it is empty. */
struct lookup {
    size_t count;

    /* The rest is private. */
    struct lookup_slot *slots;
    size_t slot_count;
};

struct lookup_key {
    uint32_t hash;
    const void *value, *items;
    bool (*equals)(const void *value, const void *items, uint32_t number);
};

/* A new key gets the count of those before it, and the caller must then add it to its items. */
uint32_t lookup_add(struct lookup *table, struct lookup_key key);

/* LOOKUP_NONE if the key was never added. */
uint32_t lookup_find(const struct lookup *table, struct lookup_key key);

uint32_t lookup_hash(uint64_t seed, const void *bytes, size_t size);

void lookup_free(struct lookup *table);

#endif
