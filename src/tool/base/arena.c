#include "base/arena.h"

#include "base/memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Chunks double, so that hundreds of small profiles stay small. */
enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 1 << 20, ALIGNMENT = alignof(max_align_t) };

struct arena_chunk {
    struct arena_chunk *next;
    alignas(ALIGNMENT) char data[];
};

static void add_chunk(struct arena *arena, size_t needed)
{
    size_t size = arena->bytes < LARGEST_CHUNK ? arena->bytes + FIRST_CHUNK : LARGEST_CHUNK;

    if (size < needed)
        size = needed;
    struct arena_chunk *chunk = memory_allocate(1, sizeof *chunk + size);

    chunk->next = arena->chunks;
    *arena = (struct arena){chunk, chunk->data, size, arena->bytes + size};
}

void *arena_allocate(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX)
        memory_exhausted();
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (arena->next == NULL || size > arena->left)
        add_chunk(arena, size);
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, size);

    return size == 0 ? copy : memcpy(copy, data, size);
}

const char *arena_string(struct arena *arena, const char *text)
{
    return text == NULL ? NULL : arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena)
{
    while (arena->chunks != NULL) {
        struct arena_chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
