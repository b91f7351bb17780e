#include "base/intern.h"

#include "base/array.h"

#include <stdlib.h>

static bool equals(const void *value, const void *items, uint32_t number)
{
    const struct intern_key *key = value, *other = (const struct intern_key *)items + number;

    return key->size == other->size && memcmp(key->bytes, other->bytes, key->size) == 0;
}

static struct lookup_key key_of(const struct intern *table, const struct intern_key *key)
{
    return (struct lookup_key){lookup_hash(0, key->bytes, key->size), key, table->keys, equals};
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
    struct intern_key wanted = {key, size};
    uint32_t number = lookup_add(&table->numbers, key_of(table, &wanted));

    if (number == table->count)
        ARRAY_APPEND(table->keys, table->count, table->key_capacity,
                     (struct intern_key){arena_copy(&table->arena, key, size), size});
    return number;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
    return lookup_find(&table->numbers, key_of(table, &(struct intern_key){key, size}));
}

void intern_free(struct intern *table)
{
    free(table->keys);
    lookup_free(&table->numbers);
    arena_free(&table->arena);
    *table = (struct intern){0};
}
