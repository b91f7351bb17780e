/* Finds out how many of a run's processes left no report, whatever became of their ledgers.
 *
 * Each process counts its tracked children, and each child names the one that counted it. So the
 * reports that are there tell of those that are not. A child that is still loading, or never opens
 * a ledger, is known only from its parent's count of those that it started. */
#ifndef NMT_PROFILE_MISSING_H
#define NMT_PROFILE_MISSING_H

#include "profile/profile.h"

/* `sum` holds all the reports that one run has. Stores the number in LEDGER_MISSING_REPORTS of its
 * first process. The children of a running process are not expected yet. */
void missing_count(struct profile *sum);

#endif
