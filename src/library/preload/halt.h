/* A Go program abandons its goroutines as it exits. They must not go on while we wait for a scan or
 * a report: main has removed its lock file, say, and expects nobody to write it.
 *
 * Only Go gives every thread a signal stack that is large enough. Elsewhere the signal could kill
 * the process, so threads there run on, as they do during exit. */
#ifndef NMT_PRELOAD_HALT_H
#define NMT_PRELOAD_HALT_H

/* Stops them for good, and blocks all the caller's signals. They keep whatever locks they hold, so
 * no code of the host's may run afterwards. Safe in a signal handler. */
void halt_other_threads(void);

#endif
