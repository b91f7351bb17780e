/* Follows a Go program, which makes its own system calls. */
#ifndef NMT_EXPORTED_GO_EXIT_H
#define NMT_EXPORTED_GO_EXIT_H

#include <stdbool.h>

/* For the constructor, once that has started all that it starts. Go has not started yet. */
void go_exit_follow(void);

bool go_exit_is_followed(void);

/* At exit. Go starts children past us, so if it had any, some may have been untracked. */
void go_exit_note_children(void);

#endif
