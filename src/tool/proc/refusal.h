/* Works out why the kernel refused to let us read or trace a process, for which it has one errno
 * whatever the reason. A message has the cause and the remedy. */
#ifndef NMT_PROC_REFUSAL_H
#define NMT_PROC_REFUSAL_H

#include "base/error.h"

/* Whether the thread is gone or a zombie. */
bool refusal_has_ended(int tid);

/* After a file in /proc could not be opened, with errno `cause`. Sets the message and is false. */
bool refusal_to_look(int pid, int cause, struct error *error);

/* After ptrace failed, with errno `cause`. Sets the message and is true, unless the thread has
 * merely ended. */
bool refusal_to_stop(int pid, int tid, int cause, struct error *error);

/* Before ptrace is called: whether a seccomp filter would kill us for it. If so, sets the message.
 */
bool refusal_by_death(int pid, struct error *error);

/* For a Yama `ptrace_scope`: the cause and the remedy, or NULL if it forbids nothing. */
const char *refusal_by_yama(long scope, bool may_trace_all);

#endif
