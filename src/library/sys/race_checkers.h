/* valgrind's helgrind and DRD understand neither atomics nor our lock, and would report each use of
 * the tracker's memory as a race. They are told to pass over that memory. Describing the lock to
 * them would order the host's threads as well, and so hide its races. */
#ifndef NMT_SYS_RACE_CHECKERS_H
#define NMT_SYS_RACE_CHECKERS_H

#include <stddef.h>
#include <stdint.h>

/* Call this under one of the two only: other tools warn of requests that they do not know. */
void race_checkers_start(void);

/* For each new mapping of ours. Does nothing unless the above was called. */
void race_checkers_ignore(uintptr_t start, size_t size);

#endif
