/* What a TARGET on the command line means: a process id, a snapshot or ledger, or an output folder.
 */
#ifndef NMT_TARGETS_TARGET_H
#define NMT_TARGETS_TARGET_H

#include "base/error.h"
#include "format/file_names.h"
#include "profile/profile.h"

/* A target of digits alone is a process id; write ./123 for a file of that name. A folder is the
 * sum of its newest run (folder.h).
 *
 * `ledger_dir` is where the ledgers of ended processes are looked for: the value of --ledger-dir,
 * or NULL for NMT_LEDGER_DIR or else the default.
 *
 * Locations that come from a ledger are left unnamed. NULL on failure. */
struct profile *target_load(const char *target, const char *ledger_dir, struct error *error);

/* Sets the name of a running process's ledger, and returns a path, to be freed, that leads us to
 * its ledger folder whatever its mount namespace. NULL on failure. */
char *target_find_running(int pid, struct ledger_name *name, struct error *error);

#endif
