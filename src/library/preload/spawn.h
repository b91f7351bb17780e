/* Starts nmt without the host noticing: no SIGCHLD, nothing for wait to find, no fork handlers. */
#ifndef NMT_PRELOAD_SPAWN_H
#define NMT_PRELOAD_SPAWN_H

#include <stdbool.h>
#include <stdint.h>

/* Runs `nmt collect LEDGER` and waits for it, for a bounded time. Complains on failure. Safe in a
 * signal handler, but not reentrant. */
void spawn_collector(const char *ledger);

/* The same for `nmt scan`, which is allowed to trace us meanwhile. All that the calling thread may
 * use again lies on its stack, from `stack_pointer` up. */
void spawn_scanner(const char *ledger, uintptr_t stack_pointer);

/* Those to keep blocked after a wait in exit. The host would have been gone by now, so a signal
 * that came meanwhile, from a timer say, must not change its end. Others may still interrupt exit
 * as it flushes the streams. */
uint64_t spawn_pending_signals(void);

/* Runs nmt with `output`, unless that is negative, as its standard output, and waits for it, for a
 * bounded time. `arguments` is as below. True if it exited with 0. For any thread, but not for use
 * inside malloc or a signal handler once the process has started. */
bool spawn_and_wait(char **arguments, int output);

/* Tells a go-between, which asks again and again, when to start nmt. It runs in a copy of the host
 * that has little but the library's static data, and may make raw system calls only. */
enum spawn_turn { SPAWN_NOW, SPAWN_LATER, SPAWN_NEVER };
typedef enum spawn_turn spawn_cue(int input);

/* Starts nmt in a session of its own, and leaves it running. `arguments` ends with NULL, and its
 * first entry is filled in. `input` becomes its standard input. Complains on failure, with
 * `consequence` first. Not reentrant, and not for use inside malloc.
 *
 * With no `cue`, returns nmt's process id if it has become an orphan, else 0. With one, nmt stays
 * below the host, and the result is the id of the hidden go-between, or 0. */
int spawn_detached(char **arguments, int input, const char *consequence, spawn_cue *cue);

/* Ends such a go-between and its nmt, and waits for both. Does nothing if the host has become
 * another user. */
void spawn_dismiss(int pid);

bool spawn_has_children(bool counts_hidden);

#endif
