/* Turns the pointers that a scan copied into verdicts by site, while the process runs again. */
#ifndef NMT_INSPECT_LEAKS_JUDGE_H
#define NMT_INSPECT_LEAKS_JUDGE_H

#include "inspect/leaks/scan_state.h"

/* `profile` is all of the ledger, as it was after the pause. Fills in all but the pause. */
void judge_all(struct scan_state *state, const struct profile *profile, struct verdicts *verdicts);

#endif
