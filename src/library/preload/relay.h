/* Keeps the watcher of NMT_INTERVAL below the service, where a service manager started the run.
 *
 * When the launcher of a Type=forking unit exits, systemd takes its one remaining child for the
 * main process. An orphaned watcher would be a second. So there the watcher runs below a hidden
 * child of the host, its keeper. While the run is young a few of its other processes have a keeper
 * too, which stands by. A process that leaves others behind ends its keeper, and one of theirs
 * takes over.
 *
 * Without an interval, none of these makes a system call. */
#ifndef NMT_PRELOAD_RELAY_H
#define NMT_PRELOAD_RELAY_H

#include <stdint.h>

/* For the constructor. Sees to it that the run has a watcher, in one way or the other. */
void relay_start(uint64_t run);

/* For the process that the ledger belongs to, as it exits. */
void relay_finish(void);

/* Around exec, after which a hidden child's end would be signalled, and daemon, whose parent ends
 * inside libc. The second is for when the call has failed. */
void relay_suspend(void);
void relay_resume(void);

#endif
