/* A thread's table of hints, in which a new one replaces whatever has its slot. It starts small,
 * and gives way to a larger, empty one when it has missed often. So an idle thread costs little. */
#ifndef NMT_UNWIND_HINTS_H
#define NMT_UNWIND_HINTS_H

#include "sys/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hints_shape {
    size_t slot_size;
    unsigned first_bits, most_bits; /* of the number of slots */
    unsigned misses_per_slot;       /* before it grows */
};

struct hints {
    void *slots;
    uint32_t shift;
    int32_t misses_left;
};

/* For a return address, its place on the stack, and more bits that are well spread. */
static inline size_t hints_index(const struct hints *hints, uintptr_t address, uintptr_t place,
                                 uint32_t more)
{
    return ((uint32_t)place * 0x85ebca6bU + (uint32_t)address + more) * 0x9e3779b1U >> hints->shift;
}

/* False if memory ran out. */
bool hints_start(struct hints *hints, const struct hints_shape *shape);
void hints_grow(struct hints *hints, const struct hints_shape *shape);
void hints_clear(struct hints *hints, const struct hints_shape *shape);

/* The slots may move. */
static inline void hints_note_miss(struct hints *hints, const struct hints_shape *shape)
{
    if (unlikely(--hints->misses_left < 0))
        hints_grow(hints, shape);
}

/* Memory that only saves time, from a budget that all threads share. NULL past that. */
void *hints_take(size_t size);

/* Gives that budget back, in a forked child. */
void hints_reset(void);

#endif
