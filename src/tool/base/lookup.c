#include "base/lookup.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOTS = 16 };

struct lookup_slot {
    uint32_t hash;
    uint32_t place; /* the key's number plus one; 0 if the slot is free */
};

uint32_t lookup_hash(uint64_t seed, const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t hash = seed + size, word;

    for (; size >= sizeof word; next += sizeof word, size -= sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = hash_number(hash, word);
    }
    word = 0;
    if (size > 0)
        memcpy(&word, next, size);
    return (uint32_t)hash_number(hash, word);
}

/* The key's slot, or else the free one where it belongs. NULL is a key that equals none. */
static struct lookup_slot *slot_of(const struct lookup *table, uint32_t hash,
                                   const struct lookup_key *key)
{
    for (size_t i = hash;; i++) {
        struct lookup_slot *slot = &table->slots[i & (table->slot_count - 1)];

        if (slot->place == 0 || (slot->hash == hash && key != NULL &&
                                 key->equals(key->value, key->items, slot->place - 1)))
            return slot;
    }
}

static void grow(struct lookup *table)
{
    struct lookup_slot *old = table->slots;
    size_t old_count = table->slot_count;

    if (table->count >= INT32_MAX)
        memory_exhausted();
    table->slot_count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
    table->slots = memory_allocate(table->slot_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].place != 0)
            *slot_of(table, old[i].hash, NULL) = old[i];
    }
    free(old);
}

uint32_t lookup_add(struct lookup *table, struct lookup_key key)
{
    if (2 * table->count >= table->slot_count)
        grow(table);

    struct lookup_slot *slot = slot_of(table, key.hash, &key);

    if (slot->place == 0)
        *slot = (struct lookup_slot){key.hash, (uint32_t)++table->count};
    return slot->place - 1;
}

uint32_t lookup_find(const struct lookup *table, struct lookup_key key)
{
    return table->count > 0 ? slot_of(table, key.hash, &key)->place - 1 : LOOKUP_NONE;
}

void lookup_free(struct lookup *table)
{
    free(table->slots);
    *table = (struct lookup){0};
}
