/* Reads a ledger or a snapshot, told apart by their magic. Nothing in the file is trusted: a
 * missing, empty, cut-short, damaged or newer file is an error.
 *
 * A ledger may be live, and is then read without disturbing its process. Its locations come
 * unnamed. One thread at a time may load: a SIGBUS handler is installed meanwhile. */
#ifndef NMT_TARGETS_LOAD_H
#define NMT_TARGETS_LOAD_H

#include "base/error.h"
#include "files/load_extent.h"
#include "profile/profile.h"

/* NULL on failure. */
struct profile *load_path(const char *path, enum load_extent extent, struct error *error);

/* The same with the folder and further flags of openat. */
struct profile *load_at(int folder, const char *path, int flags, enum load_extent extent,
                        struct error *error);

/* `name` is for messages. The descriptor, which must hold no flock, stays open. */
struct profile *load_descriptor(int descriptor, const char *name, enum load_extent extent,
                                struct error *error);

/* The ledger that the process `pid`, as we would name it, has mapped. */
struct profile *load_live(int descriptor, int pid, struct error *error);

/* Says that the process `pid` still runs and has the modules mapped, and takes its RSS. Loading
 * does so itself for a live ledger of our own pid namespace. */
void load_set_live_pid(struct profile *profile, int pid);

/* The figures of an ended process's ledger date from its end. One that did not exit left no such
 * time, so its file's serves: when it was last seen alive, or when the ledger was copied. Loading
 * by path does this itself. `profile` may be NULL. */
void load_date_ended(struct profile *profile, int descriptor);

enum load_format { LOAD_UNKNOWN, LOAD_LEDGER, LOAD_SNAPSHOT };

/* By the magic alone. */
enum load_format load_format_of(int descriptor);

#endif
