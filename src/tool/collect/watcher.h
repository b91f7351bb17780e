/* Follows processes until the last has ended, and writes their periodic and last reports. */
#ifndef NMT_COLLECT_WATCHER_H
#define NMT_COLLECT_WATCHER_H

#include "collect/periodic.h"

/* For a user's `nmt watch`: follows `root` and its descendants, or its whole run if its pid is 0.
 * Changes nothing in the ledger folder. SIGINT, SIGTERM and SIGHUP end it between two reports. */
void watch_process(struct periodic *periodic, const struct ledger_name *root);

/* For a run's own watcher, which nobody waits for. It also sweeps up the ledgers of processes that
 * could not report for themselves, and lets go of stderr when the run's processes have. After
 * SIGINT, SIGTERM or SIGHUP it stays a little, since the run may be ending by the same signal. */
void watch_run(struct periodic *periodic);

#endif
