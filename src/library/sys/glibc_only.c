/* libc_nonshared.a would bring these two, with strong imports. */
#include "sys/compiler.h"

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): libc's
typedef void handler(void);

extern void *__dso_handle INTERNAL;
__attribute__((weak)) int __register_atfork(handler *, handler *, handler *, void *);
__attribute__((weak)) int __cxa_at_quick_exit(handler *, void *);

INTERNAL int pthread_atfork(handler *before, handler *in_parent, handler *in_child)
{
    return __register_atfork(before, in_parent, in_child, __dso_handle);
}

INTERNAL int at_quick_exit(handler *function)
{
    return __cxa_at_quick_exit(function, __dso_handle);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)
