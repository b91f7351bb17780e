/* Keeps the ledger folder from filling up. */
#ifndef NMT_TARGETS_PRUNE_H
#define NMT_TARGETS_PRUNE_H

#include "targets/ledgers.h"

/* Writes the reports of this ledger and the other finished ones of its run. */
typedef void prune_reporter(const struct ledgers *ledgers, const struct ledger_name *name);

/* Removes stale supervisor files and unfinished ledgers, and each user's oldest ledgers of ended
 * processes past the bounds in file_names.h. One that has no report yet goes to `report` first. It
 * is spared if it is another user's, or if a supervisor or a collector is about to report it. Then
 * prunes our remembered baselines.
 *
 * A process leaves no time of death, so a ledger's age is its modification time, which this renews
 * while the process lives. An old service that has just been killed is then among the newest. */
void prune_ledgers(struct ledgers *ledgers, prune_reporter *report);

bool prune_is_supervised(const struct ledgers *ledgers, uint64_t run);

#endif
