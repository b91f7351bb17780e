/* Writes a profile, with whatever names it has, as a snapshot (docs/formats.md). load.h reads it.
 */
#ifndef NMT_FILES_SNAPSHOT_H
#define NMT_FILES_SNAPSHOT_H

#include "base/error.h"
#include "profile/profile.h"

#include <stdio.h>

/* Flushes the stream and leaves it open; the caller renames the file into place. `name` is for
 * messages. */
bool snapshot_write(const struct profile *profile, FILE *stream, const char *name,
                    struct error *error);

#endif
