/* Tells processes apart. An id is reused and differs between pid namespaces, so a process is known
 * by its struct ledger_name. Each exec begins a new image of the same process. */
#ifndef NMT_PROFILE_PROCESS_NAME_H
#define NMT_PROFILE_PROCESS_NAME_H

#include "format/file_names.h"
#include "profile/profile.h"

static inline struct ledger_name process_name_of(const struct profile_process *process)
{
    return (struct ledger_name){process->run, process->pid_namespace, process->start_ticks,
                                process->pid, process->exec_number};
}

/* On one machine. The run is left out: a process that execs under a nested `nmt run` changes runs.
 */
static inline bool process_name_is_same(struct ledger_name a, struct ledger_name b)
{
    return a.pid == b.pid && a.start_ticks == b.start_ticks && a.pid_namespace == b.pid_namespace;
}

/* For records from any machine, which only their runs tell apart. */
static inline bool process_name_same_process(const struct profile_process *a,
                                             const struct profile_process *b)
{
    return a->run == b->run && process_name_is_same(process_name_of(a), process_name_of(b));
}

/* By the time of its start too, since start ticks may be unknown. */
static inline bool process_name_same_image(const struct profile_process *a,
                                           const struct profile_process *b)
{
    return process_name_same_process(a, b) && a->exec_number == b->exec_number &&
           a->started_ns == b->started_ns;
}

/* A key that is equal for the same image, and has no padding. */
struct process_name_image {
    uint64_t run, pid_namespace, start_ticks, started_ns;
    uint32_t pid, exec_number;
};

static inline struct process_name_image process_name_image_of(const struct profile_process *process)
{
    return (struct process_name_image){process->run,         process->pid_namespace,
                                       process->start_ticks, process->started_ns,
                                       process->pid,         process->exec_number};
}

#endif
