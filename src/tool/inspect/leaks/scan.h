/* The leak scan: which live blocks of a running process nothing points to (docs/leaks.md). */
#ifndef NMT_INSPECT_LEAKS_SCAN_H
#define NMT_INSPECT_LEAKS_SCAN_H

#include "files/verdicts.h"
#include "targets/process.h"

/* A thread that waits in exit for the scan. It has put all that its callers can still use on its
 * stack, from `stack_pointer` up. Zeroed if there is none. */
struct scan_exit {
    int tid;
    uint64_t stack_pointer;
    /* Of the profile's sites that are set in `sites`, leaves those set that one of the program's
     * own suppressions matches. It may change their text. */
    void (*match)(const struct profile *profile, char *suppressions, bool *sites);
};

/* Holds a process that maps its ledger, and returns what that held just afterwards, with the
 * verdicts. NULL on failure. */
struct profile *scan_running(const struct process *process, struct error *error);

/* Adds the verdicts to the ledger at `path`. A failed scan is recorded too, so that the report can
 * say why; this fails only if nothing could be recorded. */
bool scan_exiting(const char *path, const struct ledger_name *name, struct scan_exit exiting,
                  struct error *error);

#endif
