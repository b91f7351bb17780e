/* Finds the ledger of a live process through its memory map, whatever its ledger folder and its pid
 * and mount namespaces. */
#ifndef NMT_PROC_MAPPED_H
#define NMT_PROC_MAPPED_H

#include "format/file_names.h"

#include <limits.h>

/* The mapping of a ledger's start. */
struct mapped_ledger {
    struct ledger_name name;
    int thread; /* one that was alive, and whose folder in /proc is therefore whole */
    uint64_t start, end, inode;
    /* Where the file is or was: as the process sees it if that has mounts of its own, and as we do
     * otherwise. */
    char path[PATH_MAX];
};

/* `identity` is from procfs_identify, or is a ledger's name. On failure sets errno: to ENOENT if
 * the process maps no ledger of its own. */
bool mapped_find_ledger(int pid, const struct ledger_name *identity, struct mapped_ledger *ledger);

/* Returns a descriptor of the file or, if that is deleted or out of reach, of a copy (recovery.h).
 * Else returns -1 and sets errno as above, or to ESTALE if the file has been deleted and the
 * process's memory cannot be read. */
int mapped_open_ledger(int pid, const struct ledger_name *identity);

#endif
