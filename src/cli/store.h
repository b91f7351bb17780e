/* Writes to an output folder. A file gets its name only when it is whole, and the name follows from
 * its process alone, so it does no harm if two writers report the same one. */
#ifndef NMT_CLI_STORE_H
#define NMT_CLI_STORE_H

#include "profile/error.h"
#include "profile/ledgers.h"
#include "profile/profile.h"

struct store {
    const char *path;
    int folder; /* -1 until it is first needed */
};

/* Creates the folder and its parents where they are missing, and checks that we may write there.
 * Returns a descriptor, or -1. `role` is for the message: "output folder". */
int store_make_folder(const char *path, const char *role, struct error *error);

void store_close(struct store *store);

/* Each takes a profile of one process. The files are PROGRAM-PID-START.nmt and .txt, with -running
 * before the dot if it has not ended: its final report may be written first. */
bool store_write_snapshot(struct store *store, const struct profile *profile, struct error *error);
bool store_write_text(struct store *store, const struct profile *profile, struct error *error);

/* Copies the used part of a ledger that no longer changes. */
bool store_copy_ledger(struct store *store, const struct ledgers_file *file, struct error *error);

#endif
