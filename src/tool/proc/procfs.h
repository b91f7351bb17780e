/* Ties process ids to the processes that ledgers name. An id is reused and differs between pid
 * namespaces, so a process is known by its namespace, its id there and its start time. */
#ifndef NMT_PROC_PROCFS_H
#define NMT_PROC_PROCFS_H

#include "format/file_names.h"

enum procfs_presence {
    PROCFS_GONE, /* a zombie too */
    PROCFS_PRESENT,
    PROCFS_UNKNOWN, /* hidden from us, or its first thread is ending while others are not */
};

/* The inode of our own pid namespace; 0 if unknown. */
uint64_t procfs_own_namespace(void);

/* Fills in `pid`, `pid_namespace` and `start_ticks` of the process that we call `pid`, with 0 for
 * what cannot be read. */
enum procfs_presence procfs_identify(int pid, struct ledger_name *identity);

/* Whether the process of a ledger still exists. Sets `pid` to our id for it, or to 0. That of
 * another namespace costs a search of /proc, and is never known to be gone. */
enum procfs_presence procfs_find(const struct ledger_name *name, int *pid);

/* The RSS of the process that we call `pid`, as ps shows it; 0 if it cannot be read, or if that
 * process did not start at `start_ticks`. */
uint64_t procfs_resident_bytes(int pid, uint64_t start_ticks);

#endif
