/* How the tool takes signals. */
#ifndef NMT_BASE_SIGNALS_H
#define NMT_BASE_SIGNALS_H

/* For a command that the library starts, and which so inherits a mask of all signals. Reading a
 * ledger needs SIGBUS, and a failed write should be an error. */
void signals_prepare(void);

#endif
