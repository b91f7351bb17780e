/* Sees to it that a run with NMT_INTERVAL has one watcher, which writes its periodic reports. */
#ifndef NMT_PRELOAD_INTERVAL_H
#define NMT_PRELOAD_INTERVAL_H

#include "preload/spawn.h"

#include <stdbool.h>
#include <stdint.h>

/* Starts the watcher unless the run has one. Returns its process id if it is a new orphan, else 0.
 */
int interval_start(uint64_t run);

/* The ledger folder, on whose bytes the locks of format/watched.h lie; or -errno. */
int interval_open(void);

/* Starts the watcher, which inherits the locks of `folder`. The rest is as for spawn_detached. */
int interval_spawn(int folder, uint64_t run, spawn_cue *cue);

#endif
