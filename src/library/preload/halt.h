/* After _exit the host's other threads would be gone at once. They must not go on while we wait for
 * a scan or a report: the host has removed its lock file, say, and expects nobody to write it. */
#ifndef NMT_PRELOAD_HALT_H
#define NMT_PRELOAD_HALT_H

/* Stops them for good, and blocks all the caller's signals. They keep whatever locks they hold, so
 * no code of the host's may run afterwards. Safe in a signal handler. */
void halt_other_threads(void);

#endif
