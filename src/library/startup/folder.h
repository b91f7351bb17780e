/* The ledger folder, as the library uses it. Not reentrant. */
#ifndef NMT_STARTUP_FOLDER_H
#define NMT_STARTUP_FOLDER_H

#include "format/file_names.h"
#include "format/ledger.h"

/* Creates it if need be. Returns a descriptor or -errno. */
int folder_open(void);

/* Whether a new program could put its ledger in `path`, and that is still the folder which this
 * process opened. Safe in a vfork child. */
bool folder_is_usable_as(const char *path);

/* Calls `visit` for each file named like a ledger. */
void folder_scan(int folder, void (*visit)(const struct ledger_name *name, void *argument),
                 void *argument);

/* Returns a descriptor or -errno. Refuses a symbolic link, and a file of another user. */
int folder_open_ledger(int folder, const struct ledger_name *name);

/* The header of a relative's ledger, for reading and writing; NULL if it cannot be had. */
struct ledger_header *folder_map_header(int folder, const struct ledger_name *name);
void folder_unmap_header(struct ledger_header *header); /* accepts NULL */

/* For a process that has no ledger in a run: says so in that of a relative. If it `was_tracked`,
 * that relative stops expecting a report of it. */
void folder_count_untracked_child(int folder, const struct ledger_name *name, bool was_tracked);

/* The locks of format/watched.h. This returns 0, -EEXIST if another has the byte, or -errno. */
long folder_claim(int folder, uint64_t byte);
void folder_release(int folder, uint64_t byte);

/* Locks the byte, whoever else has it. */
void folder_share(int folder, uint64_t byte);

/* Whether the byte is locked through any other descriptor. */
bool folder_is_claimed(int folder, uint64_t byte);

/* Whether the ledger is there, and has not been set aside after its report. */
bool folder_is_unreported(int folder, const struct ledger_name *name);

/* Whether `nmt run` is still there to report for the run. */
bool folder_is_supervised(int folder, uint64_t run);

/* Copies a finished ledger into the output folder, and removes it. Complains on failure. */
void folder_move_to_output(int folder, const struct ledger_name *name);

#endif
