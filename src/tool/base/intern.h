/* Numbers distinct keys from 0, in the order met, and keeps a copy of each. Keys are compared as
 * bytes, so a struct must have no padding. A key is new if its number is the count from before the
 * call, which lets callers keep what else they know of it in an array. */
#ifndef NMT_BASE_INTERN_H
#define NMT_BASE_INTERN_H

#include "base/arena.h"
#include "base/lookup.h"

#include <stdint.h>
#include <string.h>

#define INTERN_NONE LOOKUP_NONE

/* Zeroed, it is empty. */
struct intern {
    uint32_t count;
    struct intern_key {
        const void *bytes; /* never moves, and is aligned for any type */
        size_t size;
    } * keys; /* by number */

    /* The rest is private. */
    struct lookup numbers;
    size_t key_capacity;
    struct arena arena;
};

uint32_t intern_add(struct intern *table, const void *key, size_t size);

/* INTERN_NONE if the key was never added. */
uint32_t intern_find(const struct intern *table, const void *key, size_t size);

static inline uint32_t intern_text(struct intern *table, const char *text)
{
    return intern_add(table, text, strlen(text) + 1);
}

void intern_free(struct intern *table);

#endif
