/* Copies a ledger out of its process's memory. Only root can open a deleted file that is still
 * mapped, but a debugger's rights are enough to read the mapping. The process is not paused.
 *
 * The copy is a file in memory that remembers its process, so its descriptor serves wherever the
 * ledger's own does: it counts as held while the process maps the ledger, and each load brings it
 * up to date. Code that reads the descriptor by other means must renew it first. */
#ifndef NMT_PROC_RECOVERY_H
#define NMT_PROC_RECOVERY_H

#include "proc/maps.h"

/* The link between a copy and its process. */
struct recovery {
    int copy;
    struct ledger_name name;
    struct remote remote;
    struct maps maps;
    /* The latest renewal changed nothing, so the copy shows one instant. Otherwise its counters
     * were read at different times, and must be read again in order. */
    bool is_quiet;
};

/* Returns the descriptor of a new copy, or -1. */
int recovery_copy(int pid, const struct ledger_name *name);

bool recovery_is_copy(int descriptor);

/* NULL unless the descriptor is a copy's, and its process still maps the ledger. */
struct recovery *recovery_open(int descriptor);
/* Takes NULL too. */
void recovery_close(struct recovery *recovery);

/* These fail if the process has ended or called exec. */
bool recovery_renew(struct recovery *recovery);
bool recovery_read(struct recovery *recovery, uint64_t offset, void *buffer, size_t size);

/* Opens, renews and closes. Does nothing to a ledger's own descriptor, and is then false. */
bool recovery_renew_once(int descriptor);

#endif
