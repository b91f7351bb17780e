/* The functions that jemalloc calls. No public header of jemalloc's declares their types. */
#ifndef NMT_PRELOAD_HOOKS_H
#define NMT_PRELOAD_HOOKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `type` says which function the host called, and `arguments` are those that it passed. */
struct hooks {
    void (*allocated)(void *extra, int type, void *block, uintptr_t result, uintptr_t *arguments);
    void (*freeing)(void *extra, int type, void *block, uintptr_t *arguments);
    void (*resized)(void *extra, int type, void *block, size_t old_usable, size_t new_usable,
                    uintptr_t result, uintptr_t *arguments);
    void *extra;
};

/* jemalloc 5.3.1 put pvalloc in the middle of the types. */
struct hooks hooks_for(bool counts_pvalloc);

/* Code through which the host enters jemalloc. A stack starts at the caller of that code. */
void hooks_add_entry_point(uintptr_t start, size_t size);

#endif
