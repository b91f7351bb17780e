/* Where a command's result goes. A regular file is written under another name and renamed into
 * place, so it is whole or unchanged. Anything else (a pipe, a device, a symbolic link) is written
 * through. */
#ifndef NMT_FILES_REPLACE_H
#define NMT_FILES_REPLACE_H

#include <stdio.h>

#include "base/error.h"

struct replacement {
    FILE *stream;
    const char *name;
    char *temporary; /* NULL if written through */
};

/* A path of NULL or "-" is the standard output. The path must outlive `output`. */
bool replace_open(struct replacement *output, const char *path, struct error *error);

/* One of these ends an output that was opened. The first fails if any write did. */
bool replace_commit(struct replacement *output, struct error *error);
void replace_discard(struct replacement *output);

#endif
