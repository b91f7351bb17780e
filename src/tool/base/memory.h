/* The tool's allocations never fail: without memory it says so and exits with ERROR_STATUS.
 * Release them with free. Include this header in place of uthash.h, to have it do the same. */
#ifndef NMT_BASE_MEMORY_H
#define NMT_BASE_MEMORY_H

#include <stddef.h>

_Noreturn void memory_exhausted(void);

#define uthash_fatal(message) memory_exhausted()
#include <uthash.h>

/* `count` zeroed items. Not NULL even for none. */
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);

/* Returns `items`, perhaps moved, with room for at least `needed`. New room is not zeroed. */
__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t size);

/* The same, but new room is zeroed. */
__attribute__((returns_nonnull)) void *memory_grow_zeroed(void *items, size_t *capacity,
                                                          size_t needed, size_t size);

/* asprintf. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *memory_format(const char *format, ...);

#endif
