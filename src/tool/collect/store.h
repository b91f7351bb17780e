/* Writes to an output folder. A file gets its name only when it is whole, and the name follows from
 * its content alone, so it does no harm if two writers report the same one. */
#ifndef NMT_COLLECT_STORE_H
#define NMT_COLLECT_STORE_H

#include "base/error.h"
#include "profile/profile.h"
#include "targets/ledgers.h"

struct store {
    const char *path;
    int folder; /* -1 until it is first needed */
};

/* Creates the folder and its parents where they are missing, and checks that we may write there.
 * Returns a descriptor, or -1. `role` is for the message: "output folder". */
int store_make_folder(const char *path, const char *role, struct error *error);

void store_close(struct store *store);

enum store_kind {
    /* PROGRAM-PID-START, with -running after it if the process has not ended: its final report may
     * be written first. */
    STORE_LAST,
    STORE_LAST_IF_MISSING, /* the same, but a report that is there already stays */
    STORE_PERIODIC,        /* PROGRAM-PID-START-at-TAKEN */
};

/* For fnmatch. It fits every periodic snapshot's name, and proves nothing. */
#define STORE_PERIODIC_PATTERN "*Z-at-*Z.nmt"

/* Free the results. `periodic_name` is a periodic snapshot's; the result is that of the snapshot of
 * the same image once it has ended. */
char *store_name(const struct profile_process *process, enum store_kind kind,
                 const char *extension);
char *store_last_name(const char *periodic_name);

/* Each takes a profile of one process. A report is the snapshot, NAME.nmt, and then NAME.txt. */
bool store_write_snapshot(struct store *store, const struct profile *profile, enum store_kind kind,
                          struct error *error);
bool store_write_report(struct store *store, const struct profile *profile, enum store_kind kind,
                        struct error *error);

/* The snapshot, and then a file for each bit of `formats` (format/settings.h) but Prometheus's. */
bool store_write_periodic(struct store *store, const struct profile *profile, unsigned formats,
                          struct error *error);

/* Replaces the file of that name. */
bool store_write_text(struct store *store, const char *name, const char *text, struct error *error);

/* Copies the used part of a ledger that no longer changes. */
bool store_copy_ledger(struct store *store, const struct ledgers_file *file, struct error *error);

#endif
