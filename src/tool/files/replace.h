/* Writes a file under another name and renames it into place, so it is whole or unchanged. A
 * signal that ends the tool takes the draft with it. A replacement must not move while it is open.
 */
#ifndef NMT_FILES_REPLACE_H
#define NMT_FILES_REPLACE_H

#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct replacement {
    const char *name; /* for messages */
    int folder;
    const char *target; /* its place, from `folder` */
    FILE *stream;
    char *draft; /* NULL if it is written through */
};

/* For a command's result. A path of NULL or "-" is the standard output. That is written through,
 * as is all but a regular file: a pipe, a device, a symbolic link. The path must outlive `file`. */
bool replace_open(struct replacement *file, const char *path, struct error *error);

/* Replaces whatever has the name. The caller sets the first three fields and zeroes the rest. The
 * draft's name, from `folder`, begins with `stem`. The umask applies. A failure sets errno too. */
bool replace_begin(struct replacement *file, const char *stem, mode_t mode, struct error *error);

/* One of these ends a file that was opened. The first fails if any write did. */
bool replace_commit(struct replacement *file, struct error *error);
void replace_discard(struct replacement *file);
/* The first if the content is whole; else the second, and false. */
bool replace_finish(struct replacement *file, bool is_whole, struct error *error);

#endif
