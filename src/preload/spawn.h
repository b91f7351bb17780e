/* Starts nmt without the host noticing: no SIGCHLD, nothing for wait to find, no fork handlers. */
#ifndef NMT_PRELOAD_SPAWN_H
#define NMT_PRELOAD_SPAWN_H

/* Runs `nmt collect LEDGER` and waits for it, for a bounded time. Complains on failure. Safe in a
 * signal handler, but not reentrant. */
void spawn_collector(const char *ledger);

#endif
