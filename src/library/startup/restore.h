/* Puts a deleted ledger back, as a copy, for when the process is about to let go of the original.
 * logind empties /dev/shm of a user's files at logout, and so do scripts that clean up. */
#ifndef NMT_STARTUP_RESTORE_H
#define NMT_STARTUP_RESTORE_H

#include "format/file_names.h"
#include "format/ledger.h"

/* Returns the header of the new copy, which holds its lock until folder_unmap_header. NULL if the
 * ledger has not been deleted, and after a complaint. Safe in a signal handler. */
struct ledger_header *restore_ledger(const struct ledger_name *name);

#endif
