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

/* Before glibc 2.34, NAME.so.N is a link to NAME-2.N.so, which is the name that the kernel gives.
 */
static inline bool runtime_is_named(const char *name, const char *library)
{
    return runtime_starts_with(name, library) &&
           (runtime_starts_with(name + strlen(library), ".so") ||
            runtime_starts_with(name + strlen(library), "-2."));
}

static inline bool runtime_is_loader(const char *name)
{
    return runtime_starts_with(name, "ld-linux-") || runtime_starts_with(name, "ld-2.");
}

/* What became part of libc in 2.34. */
static inline bool runtime_is_beside_libc(const char *name)
{
    return runtime_is_named(name, "libpthread") || runtime_is_named(name, "libdl") ||
           runtime_is_named(name, "librt");
}

static inline bool runtime_is_libc(const char *name)
{
    return runtime_is_named(name, "libc") || runtime_is_loader(name) ||
           runtime_is_beside_libc(name);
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
