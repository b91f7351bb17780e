/* Adds up this process's own ledger. Takes no lock, and time in proportion to the ledger. */
#ifndef NMT_TRACK_TOTALS_H
#define NMT_TRACK_TOTALS_H

#include "format/ledger.h"

/* Of the heap. Every free that is counted has its allocation counted too. */
void totals_read(struct ledger_pair *allocated, struct ledger_pair *freed);

#endif
