/* The tool's allocations never fail: without memory it says so and exits with ERROR_STATUS.
 * Release them with free. Include this header in place of uthash.h, to have it do the same. */
#ifndef NMT_BASE_MEMORY_H
#define NMT_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

_Noreturn void memory_exhausted(void);

#define uthash_fatal(message) memory_exhausted()
#include <uthash.h>

/* `count` zeroed items. Not NULL even for none. */
__attribute__((returns_nonnull)) void *memory_allocate(size_t count, size_t size);

/* Returns `items`, perhaps moved, with room for at least `needed`. New room is not zeroed. */
__attribute__((returns_nonnull)) void *memory_grow(void *items, size_t *capacity, size_t needed,
                                                   size_t size);

/* The same, for an array that is used up to its capacity. New room is zeroed. */
__attribute__((returns_nonnull)) void *memory_grow_zeroed(void *items, size_t *capacity,
                                                          size_t needed, size_t size);

/* asprintf. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *memory_format(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *memory_vformat(const char *format,
                                                                            va_list values);

#endif
