/* Reads a ledger or a snapshot, told apart by their magic. Nothing in the file is trusted: a
 * missing, empty, cut-short, damaged or newer file is an error.
 *
 * A ledger may be live, and is then read without disturbing its process. Its locations come
 * unnamed. One thread at a time may load: a SIGBUS handler is installed meanwhile. */
#ifndef NMT_FILES_LOAD_H
#define NMT_FILES_LOAD_H

#include "base/error.h"
#include "profile/profile.h"

enum load_extent {
    LOAD_ALL,
    /* Only `processes`, at a cost that does not follow the file's size, for scanning folders. The
     * rest of the file is not checked, and a ledger's texts are left NULL. */
    LOAD_PROCESSES,
};

/* NULL on failure. */
struct profile *load_path(const char *path, enum load_extent extent, struct error *error);

/* `name` is for messages. The descriptor, which must hold no flock, stays open. */
struct profile *load_descriptor(int descriptor, const char *name, enum load_extent extent,
                                struct error *error);

enum load_format { LOAD_UNKNOWN, LOAD_LEDGER, LOAD_SNAPSHOT };

/* By the magic alone. */
enum load_format load_format_of(int descriptor);

#endif
