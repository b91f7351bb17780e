/* Begins and ends a process's ledger. entry.c sees to it that only one thread is in here. */
#ifndef NMT_PRELOAD_PROCESS_H
#define NMT_PRELOAD_PROCESS_H

#include "format/ledger.h"

#include <stdbool.h>

/* Both return false if the process cannot be tracked. */
bool process_start(void);
bool process_start_child(void);

/* The next image finds its run by this one's ledger, so a deleted one is put back for it. Give the
 * result to the second if the exec fails: the copy would go stale. */
struct ledger_header *process_before_exec(void);
void process_after_failed_exec(struct ledger_header *copy);

/* Has the process scanned for leaks, if that is asked for. Call it before entry_close, so that
 * the records keep up with other threads. The caller has saved all registers in its frame. False if
 * another thread is ending the process. Safe in a signal handler.
 *
 * With `halts_threads`, no code of the host's runs any more; see halt.h. */
bool process_scan(int status, bool halts_threads);

/* Marks the ledger as exited, and sees to its report. Safe in a signal handler. */
void process_finish(int status, bool halts_threads);

/* Writes the path of this process's ledger, which takes up to LEDGER_MAX_TEXT bytes. */
void process_ledger_path(char *path);

#endif
