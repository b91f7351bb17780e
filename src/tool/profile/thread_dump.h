/* The stacks of a live process's threads and fibers at one instant: what inspect/threads/threads.h
 * takes and analysis/threads.h names. Names are users' text. */
#ifndef NMT_PROFILE_THREAD_DUMP_H
#define NMT_PROFILE_THREAD_DUMP_H

#include "profile/profile.h"

enum { THREAD_DUMP_MAX_DEPTH = 1024 };

enum thread_dump_state {
    /* Of threads. */
    THREAD_DUMP_STOPPED,
    THREAD_DUMP_LATE,
    THREAD_DUMP_EXITED,
    /* Of fibers. */
    THREAD_DUMP_PARKED,
    THREAD_DUMP_RUNNING,
    THREAD_DUMP_UNKNOWN,
    THREAD_DUMP_STATE_COUNT
};

/* A thread or a fiber. Only one that is stopped or parked has locations. */
struct thread_dump_task {
    const char *name; /* NULL if unknown */
    int tid;          /* of a fiber, that of its thread, or 0 if that is gone */
    enum thread_dump_state state;
    uint32_t *locations; /* in the profile, innermost first */
    uint32_t location_count;
    enum ledger_end end;
    enum ledger_chain_end chain_end;
};

struct thread_dump {
    int pid;
    const char *name;
    bool is_tracked, is_perf_map_refused;
    const char *fibers_problem; /* why some may be missing; NULL if none is */
    uint64_t timeout_ns, pause_ns;

    struct thread_dump_task *threads; /* by id */
    struct thread_dump_task *fibers;  /* by their thread's id, then by name */
    size_t thread_count, fiber_count;
    struct profile *profile; /* whose arena holds the names and locations */
};

#endif
