/* Keeps the ledgers of ended processes within the bounds of names.h, for where nmt never runs: a
 * service that is killed and restarted for ever. */
#ifndef NMT_PRELOAD_PRUNE_H
#define NMT_PRELOAD_PRUNE_H

#include "format/names.h"

/* Removes only this user's. Not reentrant. */
void prune_ledgers(int folder, const struct ledger_name *self);

#endif
