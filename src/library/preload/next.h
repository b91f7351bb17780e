/* The definitions that the host would have used without libnmt.so. */
#ifndef NMT_PRELOAD_NEXT_H
#define NMT_PRELOAD_NEXT_H

#include "sys/compiler.h"
#include "sys/elf_image.h"

struct next {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    uintptr_t loader_start, loader_size;
    bool is_libc; /* `free` is glibc's */
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);

    uintptr_t tracker_start, tracker_size;
    const struct link_map *tracker;
    const struct link_map *libc;
    const struct link_map *allocator;    /* defines the `malloc` above */
    const struct link_map *first_malloc; /* defines the one that the host calls */
    bool is_sanitizer;                   /* the allocator is one, and checks who calls it and how */
};

extern INTERNAL struct next next;

/* Fills in `next`. Call it first, while the host cannot unload anything. */
void next_find(void);

/* For one of libc's functions. NULL if this glibc is too old for it, or has it in a libpthread that
 * is not loaded. */
void *next_function(const char *name);

/* The next definition of one of libc's functions, with its type. Each use looks it up once. */
#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic known;                                                                \
        if (unlikely(load_relaxed(&known) == NULL))                                                \
            store_relaxed(&known, next_function(#name));                                           \
        (__typeof__(&(name)))load_relaxed(&known);                                                 \
    })

#endif
