/* Finds the ledger of a live process through its memory map, whatever its ledger folder and its pid
 * and mount namespaces. */
#ifndef NMT_PROC_MAPPED_H
#define NMT_PROC_MAPPED_H

#include "format/file_names.h"

/* `identity` is from procfs_identify. Returns a descriptor, or -1 with errno set: to ENOENT if the
 * process maps no ledger of its own, and to ESTALE if the file has been deleted. */
int mapped_open_ledger(int pid, const struct ledger_name *identity);

#endif
