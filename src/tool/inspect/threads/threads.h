/* Takes the stacks of a live process's threads and fibers from outside (docs/threads.md).
 *
 * Files are opened before the process is stopped, and no frame is named until it runs again. */
#ifndef NMT_INSPECT_THREADS_THREADS_H
#define NMT_INSPECT_THREADS_THREADS_H

#include "base/error.h"
#include "profile/thread_dump.h"

struct threads_request {
    int pid;
    uint64_t timeout_ns; /* for a thread to stop */
    const char **wanted; /* names or ids of threads, each of which must match; none means all */
    size_t wanted_count;
};

/* The process need not be tracked. Free `dump` even after a failure. */
bool threads_take(struct thread_dump *dump, const struct threads_request *request,
                  struct error *error);
void threads_free(struct thread_dump *dump);

#endif
