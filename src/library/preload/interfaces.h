/* The third way in: wrappers that are not exported, for the functions by which a program can reach
 * an allocator past ours. Those are mimalloc's and tcmalloc's own, what a replacement for malloc
 * defines beside it, and the standard ones as RTLD_DEEPBIND or dlsym finds them.
 *
 * Exporting mi_malloc would make a host that probes for it believe that it has mimalloc. So
 * redirect.h puts the wrappers in the place of the functions that are there. */
#ifndef NMT_PRELOAD_INTERFACES_H
#define NMT_PRELOAD_INTERFACES_H

#include "sys/compiler.h"
#include "sys/elf_image.h"

enum interface_family {
    INTERFACE_LIBC,
    INTERFACE_REPLACEMENT, /* the library whose malloc replaces libc's */
    INTERFACE_MIMALLOC,
    INTERFACE_TCMALLOC,
    INTERFACE_FAMILIES
};

enum interface_form {
    INTERFACE_ALLOCATE,
    INTERFACE_CONSUME, /* a realloc that frees the old block if it fails */
    INTERFACE_NEW,     /* may run a new-handler, and throw */
    INTERFACE_PATH,    /* returns a string whose length is not known before */
    INTERFACE_FREE,
    INTERFACE_DESTROY, /* frees all blocks of a heap */
};

typedef uintptr_t interface_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                     uintptr_t);

/* Holds no address, and so costs no relocation at each start. */
struct interface {
    char name[40];
    char arguments[6];
    uint8_t family;
    uint8_t form;
};

extern INTERNAL const struct interface interfaces[];
extern INTERNAL const size_t interfaces_count;

/* By an interface's index: the function that its wrapper calls, or 0 if it is not redirected. */
extern INTERNAL uintptr_t interfaces_real[];

/* By family: the library whose functions are redirected, or NULL. */
extern INTERNAL const struct link_map *interfaces_libraries[INTERFACE_FAMILIES];

interface_function *interfaces_wrapper(size_t index);

#endif
