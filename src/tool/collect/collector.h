/* Writes the last reports of a run that has no supervisor, to the output folder that its ledgers
 * name. Complains of what fails. */
#ifndef NMT_COLLECT_COLLECTOR_H
#define NMT_COLLECT_COLLECTOR_H

#include "targets/ledgers.h"

/* Reports the ledger at `path` and the finished ones of its run, and prunes their folder. If `path`
 * is a folder, only prunes it. If the ledger asks for that, a child stays behind for the others. */
bool collector_run(const char *path);

/* As prune_ledgers, with reports for the ledgers that have none. */
void collector_prune(struct ledgers *ledgers);

/* For a process that writes the reports of many: the soft limits were chosen for the program. */
void collector_raise_limits(void);

#endif
