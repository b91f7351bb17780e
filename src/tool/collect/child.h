/* Starts a program and stands in for it: it gets our streams, signal mask and dispositions, and the
 * signals that are sent to us. */
#ifndef NMT_COLLECT_CHILD_H
#define NMT_COLLECT_CHILD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* As with env and a shell. */
enum { CHILD_OWN_FAILURE = 125, CHILD_NOT_EXECUTABLE = 126, CHILD_NOT_FOUND = 127 };

struct child {
    sigset_t inherited_mask;
    struct sigaction inherited_sigchld;
    pid_t pid;
    bool is_stopped;
    int requested_stop; /* a stop signal that we were sent, and have yet to obey */

    /* Another child of ours, whose wait status is kept if it ends first. */
    pid_t sibling;
    bool has_sibling_ended;
    int sibling_status;
};

/* Comes before anything is opened. Blocks all signals, and plugs closed standard streams so that no
 * file takes their place; the program finds them closed again. */
void child_prepare(struct child *child);

/* Searches PATH. Returns 0, or complains and returns the status to exit with. */
int child_start(struct child *child, char **argv);

/* Closes what we inherited, stderr apart, so that a pipe ends when the program closes it. */
void child_close_inherited(void);

/* Passes signals on and reaps orphans until the program ends. Returns its wait status. */
int child_wait(struct child *child);

/* Returns the sibling's wait status. Ctrl-C kills it. */
int child_wait_for_sibling(struct child *child);

#endif
