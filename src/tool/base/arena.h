/* Storage for many small things that are freed together. Nothing in it moves, and nothing fails
 * (memory.h). A zeroed struct is an empty arena. */
#ifndef NMT_BASE_ARENA_H
#define NMT_BASE_ARENA_H

#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
    size_t bytes; /* taken from malloc so far */
};

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data,
                                                  size_t size);

/* NULL for NULL. */
const char *arena_string(struct arena *arena, const char *text);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);

#endif
