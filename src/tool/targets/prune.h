/* Keeps the ledger folder from filling up. */
#ifndef NMT_TARGETS_PRUNE_H
#define NMT_TARGETS_PRUNE_H

#include "targets/ledgers.h"

/* Removes stale supervisor files and unfinished ledgers, and each user's oldest ledgers of ended
 * processes past the bounds in file_names.h. Spares what a supervisor has yet to report. Then
 * prunes our remembered baselines.
 *
 * A process leaves no time of death, so a ledger's age is its modification time, which this renews
 * while the process lives. An old service that has just been killed is then among the newest. */
void prune_ledgers(struct ledgers *ledgers);

#endif
