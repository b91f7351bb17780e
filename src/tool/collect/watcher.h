/* Follows processes until the last has ended, and writes their periodic and last reports. */
#ifndef NMT_COLLECT_WATCHER_H
#define NMT_COLLECT_WATCHER_H

#include "collect/periodic.h"

/* For a user's `nmt watch`: follows the process and its descendants. Fails if a report is lost.
 * Changes nothing in the ledger folder. SIGINT, SIGTERM and SIGHUP end it between two reports. */
bool watch_process(int pid, const struct settings *settings, struct error *error);

/* For a run's own watcher, which nobody waits for. It also sweeps up the ledgers of processes that
 * could not report for themselves, and lets go of stderr when the run's processes have. After
 * SIGINT, SIGTERM or SIGHUP it stays a little, since the run may be ending by the same signal. */
void watch_run(struct periodic *periodic);

/* The same for a run that has no supervisor. False, after a complaint, if a report was lost. */
bool watch_run_id(uint64_t run, const struct settings *settings);

#endif
