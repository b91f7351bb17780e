/* Writes to an output folder. A file gets its name only when it is whole, and the name follows from
 * its content alone, so it does no harm if two writers report the same one. */
#ifndef NMT_COLLECT_REPORT_FOLDER_H
#define NMT_COLLECT_REPORT_FOLDER_H

#include "base/error.h"
#include "profile/profile.h"
#include "targets/ledgers.h"

struct report_folder {
    const char *path;
    int folder; /* -1 until it is first needed */
};

void report_folder_close(struct report_folder *output);

enum report_folder_kind {
    /* PROGRAM-PID-START, with -running after it if the process has not ended: its final report may
     * be written first. */
    REPORT_FOLDER_LAST,
    REPORT_FOLDER_LAST_IF_MISSING, /* the same, but a report that is there already stays */
    REPORT_FOLDER_PERIODIC,        /* PROGRAM-PID-START-at-TAKEN */
};

/* For fnmatch. It fits every periodic snapshot's name, and proves nothing. */
#define REPORT_FOLDER_PERIODIC_PATTERN "*Z-at-*Z.nmt"

/* Free the results. `periodic_name` is a periodic snapshot's; the result is that of the snapshot of
 * the same image once it has ended. */
char *report_folder_name(const struct profile_process *process, enum report_folder_kind kind,
                         const char *extension);
char *report_folder_last_name(const char *periodic_name);

/* Takes a profile of one process. Writes its snapshot, NAME.nmt, and then a file for each bit of
 * `formats` (format/settings.h) but Prometheus's. */
bool report_folder_write(struct report_folder *output, const struct profile *profile,
                         enum report_folder_kind kind, unsigned formats, struct error *error);

/* Replaces the file of that name. */
bool report_folder_write_text(struct report_folder *output, const char *name, const char *text,
                              struct error *error);

/* Copies the used part of a ledger that no longer changes. */
bool report_folder_copy_ledger(struct report_folder *output, const struct ledgers_file *file,
                               struct error *error);

#endif
