/* Starts nmt without the host noticing: no SIGCHLD, nothing for wait to find, no fork handlers. */
#ifndef NMT_PRELOAD_SPAWN_H
#define NMT_PRELOAD_SPAWN_H

/* Runs `nmt collect LEDGER` and waits for it, for a bounded time. Complains on failure. Safe in a
 * signal handler, but not reentrant. */
void spawn_collector(const char *ledger);

/* Starts nmt in a session of its own, and leaves it running. `arguments` ends with NULL, and its
 * first entry is filled in. `input` becomes its standard input. Complains on failure, with
 * `consequence` first. Not reentrant, and not for use inside malloc. */
void spawn_detached(char **arguments, int input, const char *consequence);

#endif
