/* Sees to it that a run with NMT_INTERVAL has one watcher, which writes its periodic reports. */
#ifndef NMT_PRELOAD_INTERVAL_H
#define NMT_PRELOAD_INTERVAL_H

#include <stdint.h>

/* For the constructor. Without an interval it makes no system call. */
void interval_start(uint64_t run);

#endif
