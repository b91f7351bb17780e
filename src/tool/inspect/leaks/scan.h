/* The leak scan: which live blocks of a running process nothing points to (docs/leaks.md). */
#ifndef NMT_INSPECT_LEAKS_SCAN_H
#define NMT_INSPECT_LEAKS_SCAN_H

#include "files/verdicts.h"

/* A thread that waits in exit for the scan. It has put all that its callers can still use on its
 * stack, from `stack_pointer` up. Zeroed if there is none. */
struct scan_exit {
    int tid;
    uint64_t stack_pointer;
};

/* Holds the process while its ledger is read and its pointers are copied, then judges them. Returns
 * what the ledger held at that instant, and fills in `verdicts`; or returns NULL. `ledger` is a
 * descriptor as for load_descriptor. */
struct profile *scan_process(int pid, int ledger, struct scan_exit exiting,
                             struct verdicts *verdicts, struct error *error);

#endif
