/* A hash table from 64-bit keys to 64-bit values, neither of them zero, that grows. No operation
 * takes a lock or waits, so any thread or signal handler may use it at any time.
 *
 * The price: an entry that is put while the table grows may be lost, and a look-up that races with
 * growth may miss. Keep only what can be made again. A zeroed table is empty. */
#ifndef NMT_SYS_TABLE_H
#define NMT_SYS_TABLE_H

#include "sys/compiler.h"
#include "sys/hash.h"

struct table_slot {
    _Atomic uint64_t key;
    _Atomic uint64_t value;
};

/* `slots` points to the slots, and its low bits hold the log2 of their number: one load gives both,
 * and the slots can be released without taking their size with them. */
struct table {
    _Atomic uintptr_t slots;
    _Atomic size_t count;
    struct pages_pool *pool; /* NULL for pages_tables */
};

enum { TABLE_BITS_MASK = 63 };

/* Zero if the key is absent. */
static inline uint64_t table_get(struct table *table, uint64_t key)
{
    uintptr_t tagged = load_acquire(&table->slots);

    if (unlikely(tagged == 0))
        return 0;

    unsigned bits = tagged & TABLE_BITS_MASK;
    struct table_slot *slots = (struct table_slot *)(tagged - bits);
    size_t mask = ((size_t)1 << bits) - 1;
    size_t index = hash_spread(key) >> (64 - bits);

    for (size_t probe = 0; probe <= mask; probe++) {
        struct table_slot *slot = &slots[(index + probe) & mask];
        uint64_t found = load_acquire(&slot->key);

        if (likely(found == key)) {
            uint64_t value = load_acquire(&slot->value);

            /* Outgrown slots are zeroed, and a late writer may then reuse one for another key. */
            return likely(load_relaxed(&table->slots) == tagged) ? value : 0;
        }
        if (found == 0)
            break;
    }
    return 0;
}

/* Adds or replaces. Does nothing if the table is full and memory has run out. */
void table_put(struct table *table, uint64_t key, uint64_t value);

size_t table_slots(struct table *table);

#endif
