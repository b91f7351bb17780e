/* Keeps the ledgers of ended processes within the bounds of file_names.h, for where nmt never runs:
 * a service that is killed and restarted for ever. */
#ifndef NMT_STARTUP_PRUNE_H
#define NMT_STARTUP_PRUNE_H

#include "format/file_names.h"

/* Removes only this user's, and none that a collector is about to report. False if it has spared
 * one because of `spares_unreported`. Not reentrant. */
bool prune_own_ledgers(int folder, const struct ledger_name *self, bool spares_unreported);

#endif
