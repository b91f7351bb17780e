/* The modules that allocate on behalf of their callers, and that a category therefore looks
 * through. Limits in the library and reports in nmt must agree on them. Names are base names. */
#ifndef NMT_FORMAT_RUNTIME_H
#define NMT_FORMAT_RUNTIME_H

#include <stdbool.h>
#include <string.h>

static inline bool runtime_starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static inline bool runtime_is_libc(const char *name)
{
    return runtime_starts_with(name, "libc.so") || runtime_starts_with(name, "ld-linux-");
}

static inline bool runtime_is_cxx(const char *name)
{
    return runtime_starts_with(name, "libstdc++.so") || runtime_starts_with(name, "libc++.so") ||
           runtime_starts_with(name, "libc++abi.so");
}

static inline bool runtime_is_any(const char *name)
{
    return runtime_is_libc(name) || runtime_is_cxx(name) ||
           runtime_starts_with(name, "libgcc_s.so");
}

#endif
