/* Takes the library's own calls straight to libc.
 *
 * An ordinary import would reach whoever defines the name first. A sanitizer would then judge our
 * accesses as the host's, or be called before it is ready. So libc.c defines the string and pthread
 * functions that we use, hidden, and they jump to libc's. A call that we pass on for the host goes
 * through NEXT instead. */
#ifndef NMT_PRELOAD_LIBC_H
#define NMT_PRELOAD_LIBC_H

#include <link.h>

/* The object that has glibc's threads. Before 2.34 that is libpthread, which may come with a later
 * dlopen. Until then this is NULL, and the pthread functions of libc.c may fail with ENOSYS. */
const struct link_map *libc_threads(void);

/* libc's own definition. Unlike the functions of libc.c, this reads the loader's data each time. */
void *libc_function(const char *name);

#define LIBC(name) ((__typeof__(&(name)))libc_function(#name))

#endif
