/* The frames of exit lie where the program's earlier calls had theirs, and their gaps still hold
 * what those left. They never return, so all that counts in them is the registers that they saved.
 */
#ifndef NMT_INSPECT_LEAKS_EXIT_FRAMES_H
#define NMT_INSPECT_LEAKS_EXIT_FRAMES_H

#include "inspect/leaks/scan_state.h"

/* Raises the exiting thread's stack pointer to that of exit's caller, or past libc's own frames if
 * main returned, and sets `exit_registers` to those there. If it cannot unwind, nothing changes.
 */
void exit_frames_leave(struct scan_state *state, const struct stop_thread *thread);

#endif
