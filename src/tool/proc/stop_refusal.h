/* Works out why ptrace refused a thread. The kernel says EPERM for every reason. */
#ifndef NMT_PROC_STOP_REFUSAL_H
#define NMT_PROC_STOP_REFUSAL_H

#include "base/error.h"

/* Whether the thread is gone or a zombie. */
bool stop_refusal_has_ended(int pid, int tid);

/* Sets the message to the cause and the remedy; `cause` is ptrace's errno. Returns false, and sets
 * nothing, if the thread has merely ended. */
bool stop_refusal_explain(int pid, int tid, int cause, struct error *error);

/* For a Yama `ptrace_scope`: the cause and the remedy, or NULL if it forbids nothing. */
const char *stop_refusal_by_yama(long scope, bool may_trace_all);

#endif
