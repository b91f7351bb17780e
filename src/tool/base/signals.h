/* How the tool takes signals. */
#ifndef NMT_BASE_SIGNALS_H
#define NMT_BASE_SIGNALS_H

#include <signal.h>

/* For a command that the library starts, and which so inherits a mask of all signals. Reading a
 * ledger needs SIGBUS, and a failed write should be an error. */
void signals_prepare(void);

/* Blocks and returns those that ask us to stop: SIGINT, SIGTERM, and SIGHUP unless it is ignored.
 */
sigset_t signals_block_stops(void);

#endif
