/* The snapshots of one run in an output folder, in order of time.
 *
 * Processes are not read at the same moment, so their snapshots are gathered into rounds, and each
 * round is one instant. A process counts with its latest snapshot until it ends. The snapshot of a
 * process that has ended shows what its clean-up left, and only marks the end. */
#ifndef NMT_TARGETS_TIMELINE_H
#define NMT_TARGETS_TIMELINE_H

#include "targets/load.h"

struct timeline_event {
    size_t instant; /* the first at which it holds */
    size_t process; /* each image of a process has its own number */
    char *path;     /* the process's new state; NULL if it has ended */
    uint64_t ns;
};

struct timeline {
    struct timeline_event *events; /* by instant, which may be past the last */
    uint64_t *instants_ns;         /* strictly rising */
    size_t event_count, instant_count, process_count;
    size_t first_instant; /* that has all of its processes */
};

/* Of the processes of the folder's `sum`. Reads only the files' headers. Fails if one is damaged.
 * There may be no instant. A first or last round that lacks processes is left out, unless fewer
 * than `least_instants` would remain.
 */
bool timeline_read(struct timeline *timeline, const char *folder, const struct profile *sum,
                   size_t least_instants, struct error *error);

/* Also after a failure. */
void timeline_free(struct timeline *timeline);

#endif
