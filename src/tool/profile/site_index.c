#include "profile/site_index.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16 };

struct site_index_slot {
    uint32_t hash;
    uint32_t number; /* the site's index plus one; 0 if the slot is free */
};

static uint32_t hash_of(const struct profile_site *site)
{
    uint64_t hash = hash_number(hash_number(site->tag, 0), site->kind << 8 | site->end);

    for (uint32_t i = 0; i < site->location_count; i += 2) {
        uint64_t second = i + 1 < site->location_count ? site->locations[i + 1] : PROFILE_NONE;

        hash = hash_number(hash, second << 32 | site->locations[i]);
    }
    return (uint32_t)hash;
}

static bool are_equal(const struct profile_site *a, const struct profile_site *b)
{
    return a->tag == b->tag && a->kind == b->kind && a->end == b->end &&
           a->location_count == b->location_count &&
           (a->location_count == 0 ||
            memcmp(a->locations, b->locations, a->location_count * sizeof *a->locations) == 0);
}

static void grow(struct site_index *index)
{
    size_t capacity = index->capacity == 0 ? FIRST_CAPACITY : 2 * index->capacity;
    struct site_index_slot *slots = memory_allocate(capacity, sizeof *slots);

    for (size_t i = 0; i < index->capacity; i++) {
        size_t place = index->slots[i].hash & (capacity - 1);

        if (index->slots[i].number == 0)
            continue;
        while (slots[place].number != 0)
            place = (place + 1) & (capacity - 1);
        slots[place] = index->slots[i];
    }
    free(index->slots);
    *index = (struct site_index){slots, capacity};
}

uint32_t site_index_find(struct site_index *index, const struct profile_site *sites, size_t count,
                         const struct profile_site *key)
{
    uint32_t hash = hash_of(key);

    if (count >= INT32_MAX)
        memory_exhausted();
    if (2 * count >= index->capacity)
        grow(index);
    for (size_t place = hash;; place++) {
        struct site_index_slot *slot = &index->slots[place & (index->capacity - 1)];

        if (slot->number == 0) {
            *slot = (struct site_index_slot){hash, (uint32_t)count + 1};
            return (uint32_t)count;
        }
        if (slot->hash == hash && are_equal(&sites[slot->number - 1], key))
            return slot->number - 1;
    }
}

void site_index_free(struct site_index *index)
{
    free(index->slots);
}
