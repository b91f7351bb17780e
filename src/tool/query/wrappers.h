/* The functions that reports hide by default, because they only pass a request for memory on. */
#ifndef NMT_QUERY_WRAPPERS_H
#define NMT_QUERY_WRAPPERS_H

#include <stdbool.h>

/* Both take a demangled name. */
bool wrappers_include(const char *function);

/* strdup and its like: worth showing, unless it is a wrapper that called them. */
bool wrappers_may_call(const char *function);

#endif
