/* Tells who wrote a function, from its name, its source file and its module's path. */
#ifndef NMT_QUERY_ORIGIN_H
#define NMT_QUERY_ORIGIN_H

#include "profile/profile.h"

enum origin {
    ORIGIN_RUNTIME,   /* a language's runtime or standard library, or the system's allocator */
    ORIGIN_INSTALLED, /* a system library, a system header or a package */
    ORIGIN_USER,
};

/* A path is NULL for generated code. */
bool origin_is_runtime(const char *path);

/* The call must have a function, of which `brief` is short_name_without_parameters. */
enum origin origin_of(const char *path, const struct profile_frame *call, const char *brief);

#endif
