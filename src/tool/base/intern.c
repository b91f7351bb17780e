#include "base/intern.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 16 };

struct intern_slot {
    uint32_t hash;
    uint32_t place; /* the key's number plus one; 0 if the slot is free */
};

static uint32_t hash_of(const char *key, size_t size)
{
    uint64_t hash = size, word;

    for (; size >= sizeof word; key += sizeof word, size -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = hash_number(hash, word);
    }
    word = 0;
    memcpy(&word, key, size);
    return (uint32_t)hash_number(hash, word);
}

/* The key's slot, or else the free one where it belongs. NULL is a key that equals none. */
static struct intern_slot *slot_of(const struct intern *table, uint32_t hash, const void *key,
                                   size_t size)
{
    for (size_t i = hash;; i++) {
        struct intern_slot *slot = &table->slots[i & (table->slot_count - 1)];

        if (slot->place == 0)
            return slot;

        const struct intern_key *other = &table->keys[slot->place - 1];

        if (slot->hash == hash && key != NULL && other->size == size &&
            memcmp(other->bytes, key, size) == 0)
            return slot;
    }
}

static void grow(struct intern *table)
{
    struct intern_slot *old = table->slots;
    size_t old_count = table->slot_count;

    if (table->count >= INT32_MAX)
        memory_exhausted();
    table->slot_count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
    table->slots = memory_allocate(table->slot_count, sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        if (old[i].place != 0)
            *slot_of(table, old[i].hash, NULL, 0) = old[i];
    }
    free(old);
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
    uint32_t hash = hash_of(key, size);

    if (2 * (size_t)table->count >= table->slot_count)
        grow(table);

    struct intern_slot *slot = slot_of(table, hash, key, size);

    if (slot->place == 0) {
        table->keys =
            memory_grow(table->keys, &table->key_capacity, table->count + 1, sizeof *table->keys);
        table->keys[table->count] = (struct intern_key){arena_copy(&table->arena, key, size), size};
        *slot = (struct intern_slot){hash, ++table->count};
    }
    return slot->place - 1;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
    return table->count > 0 ? slot_of(table, hash_of(key, size), key, size)->place - 1
                            : INTERN_NONE;
}

void intern_free(struct intern *table)
{
    free(table->keys);
    free(table->slots);
    arena_free(&table->arena);
    *table = (struct intern){0};
}
