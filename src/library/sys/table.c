#include "sys/table.h"

#include "sys/pages.h"

enum { FIRST_BITS = 8 };

static size_t slot_count(uintptr_t tagged)
{
    return tagged == 0 ? 0 : (size_t)1 << (tagged & TABLE_BITS_MASK);
}

static struct table_slot *slot_array(uintptr_t tagged)
{
    return (struct table_slot *)(tagged & ~(uintptr_t)TABLE_BITS_MASK);
}

static size_t home(uintptr_t tagged, uint64_t key)
{
    return hash_spread(key) >> (64 - (tagged & TABLE_BITS_MASK));
}

/* Nobody else sees `to` yet. */
static void copy(uintptr_t from, uintptr_t to)
{
    struct table_slot *source = slot_array(from);
    struct table_slot *target = slot_array(to);
    size_t mask = slot_count(to) - 1;

    for (size_t i = 0; i < slot_count(from); i++) {
        uint64_t key = load_relaxed(&source[i].key);
        uint64_t value = load_acquire(&source[i].value);

        if (key == 0 || value == 0)
            continue;

        size_t index = home(to, key);

        while (load_relaxed(&target[index].key) != 0)
            index = (index + 1) & mask;
        store_relaxed(&target[index].key, key);
        store_relaxed(&target[index].value, value);
    }
}

static void grow(struct table *table, uintptr_t old)
{
    unsigned bits = old == 0 ? FIRST_BITS : (old & TABLE_BITS_MASK) + 1;
    size_t size = sizeof(struct table_slot) << bits;
    void *memory = load_relaxed(&table->slots) == old
                       ? pages_take(table->pool != NULL ? table->pool : &pages_tables, size)
                       : NULL;
    uintptr_t expected = old;

    if (memory == NULL)
        return;
    pages_populate(memory, size);
    copy(old, (uintptr_t)memory | bits);
    if (atomic_compare_exchange_strong(&table->slots, &expected, (uintptr_t)memory | bits))
        pages_release(slot_array(old), slot_count(old) * sizeof(struct table_slot));
    else
        pages_release(memory, size);
}

/* The count includes entries that were lost, so it errs on the safe side. */
static bool is_full(struct table *table, uintptr_t tagged)
{
    return load_relaxed(&table->count) >= slot_count(tagged) - slot_count(tagged) / 8;
}

void table_put(struct table *table, uint64_t key, uint64_t value)
{
    uintptr_t tagged = load_acquire(&table->slots);

    /* It is new, or memory ran out and may be back by now. */
    if (is_full(table, tagged)) {
        grow(table, tagged);
        if (is_full(table, tagged = load_acquire(&table->slots)))
            return;
    }

    size_t slots = slot_count(tagged);

    for (size_t probe = 0; probe < slots; probe++) {
        struct table_slot *slot = &slot_array(tagged)[(home(tagged, key) + probe) & (slots - 1)];
        uint64_t found = load_relaxed(&slot->key);
        bool claimed = found == 0 && atomic_compare_exchange_strong(&slot->key, &found, key);

        if (!claimed && found != key)
            continue;
        store_release(&slot->value, value);
        if (claimed) {
            /* One thread grows it; another tries a little later, in case that one cannot. */
            size_t count = atomic_fetch_add(&table->count, 1) + 1;

            if (count >= slots / 2 && count % (slots / 8) == 0)
                grow(table, tagged);
        }
        return;
    }
}

size_t table_slots(struct table *table)
{
    return slot_count(load_relaxed(&table->slots));
}
