/* The ledgers that a watcher follows. While descriptors last each is held open, so that it can be
 * read even after it has been deleted, or its process has reported for itself and removed it. */
#ifndef NMT_COLLECT_FOLLOWED_H
#define NMT_COLLECT_FOLLOWED_H

#include "base/memory.h"
#include "targets/ledgers.h"

struct followed_ledger {
    struct ledgers_file file;
    bool is_wanted;
    bool is_pending; /* wanted, until the caller has dealt with its end and closed the file */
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

/* Scans the folder for new ledgers. */
void followed_update(struct followed *followed);

/* Sees to it that a pending ledger is open, and renews its status. False for any other. */
bool followed_open(const struct followed *followed, struct followed_ledger *ledger);

/* Closes it for now if descriptors are short. */
void followed_put_down(struct followed_ledger *ledger);

void followed_close(struct followed *followed);

#endif
