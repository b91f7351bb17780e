/* The ledgers that a watcher follows. Each is held open, so that its last figures can be read even
 * after its process has reported for itself and removed it. */
#ifndef NMT_COLLECT_FOLLOWED_H
#define NMT_COLLECT_FOLLOWED_H

#include "base/memory.h"
#include "targets/ledgers.h"

struct followed_ledger {
    struct ledgers_file file; /* closed once it is dealt with, or if it is not wanted */
    bool is_wanted;
    bool is_listed;
    UT_hash_handle hh;
};

struct followed {
    /* Set by the caller, with the rest zeroed. */
    struct ledgers *ledgers;
    /* Its run is followed: all of it if the pid is 0, else that process and its descendants. */
    struct ledger_name root;

    struct followed_ledger *table; /* in the order in which they were found, through hh.next */
};

/* Scans the folder, and renews the status of each open ledger. */
void followed_update(struct followed *followed);

bool followed_is_open(const struct followed_ledger *ledger);

void followed_close(struct followed *followed);

#endif
