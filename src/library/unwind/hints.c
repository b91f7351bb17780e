#include "unwind/hints.h"

#include "sys/pages.h"

#include <string.h>

enum { BUDGET = 256 << 20, KEY_BITS = 32, GROWTH_BITS = 2 };

static _Atomic size_t budget_used;

void *hints_take(size_t size)
{
    if (load_relaxed(&budget_used) + size > BUDGET)
        return NULL;
    atomic_fetch_add(&budget_used, size);
    return pages_take(&pages_tables, size);
}

void hints_reset(void)
{
    store_relaxed(&budget_used, 0);
}

bool hints_start(struct hints *hints, const struct hints_shape *shape)
{
    *hints = (struct hints){pages_take(&pages_tables, shape->slot_size << shape->first_bits),
                            KEY_BITS - shape->first_bits,
                            (int32_t)(shape->misses_per_slot << shape->first_bits)};
    return hints->slots != NULL;
}

static size_t size_of(const struct hints *hints, const struct hints_shape *shape)
{
    return shape->slot_size << (KEY_BITS - hints->shift);
}

void hints_grow(struct hints *hints, const struct hints_shape *shape)
{
    unsigned bits = KEY_BITS - hints->shift + GROWTH_BITS;
    size_t old_size = size_of(hints, shape);
    void *old = hints->slots;
    void *slots = bits > shape->most_bits ? NULL : hints_take(old_size << GROWTH_BITS);

    hints->misses_left = slots == NULL ? INT32_MAX : (int32_t)(shape->misses_per_slot << bits);
    if (slots == NULL)
        return;
    pages_populate(slots, old_size << GROWTH_BITS);
    hints->slots = slots;
    atomic_signal_fence(memory_order_seq_cst); /* a signal handler may jump away from here */
    hints->shift = KEY_BITS - bits;
    pages_release(old, old_size);
}

void hints_clear(struct hints *hints, const struct hints_shape *shape)
{
    memset(hints->slots, 0, size_of(hints, shape));
}
