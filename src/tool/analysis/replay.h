/* Goes through a run's snapshots in order of time, and keeps sums over the processes that ran at
 * each instant. Snapshots are read one at a time, so memory follows the number of sums. */
#ifndef NMT_ANALYSIS_REPLAY_H
#define NMT_ANALYSIS_REPLAY_H

#include "targets/timeline.h"

struct replay {
    /* Set these two, and zero the rest. `count` calls replay_add for what the profile holds. */
    void (*count)(struct replay *replay, const struct profile *profile);
    void *context;

    struct timeline timeline;
    uint64_t *sums; /* by series; at least `series_count` */
    size_t series_count;
    size_t snapshot_count; /* read so far */

    /* The rest is private. */
    struct replay_process *processes, *counting;
    size_t next_event, capacity;
    bool has_overflowed;
};

/* Of the processes of the folder's `sum`. Whatever the result, replay_close must follow. */
bool replay_open(struct replay *replay, const char *folder, const struct profile *sum,
                 struct error *error);
void replay_close(struct replay *replay);

void replay_add(struct replay *replay, size_t series, uint64_t value);

struct replay_holder {
    uint32_t pid; /* 0 if no process adds to the series */
    uint64_t value;
    char name[32]; /* of its executable, without the folder; it may be cut short */
};

/* For each series, the process that now adds most to it. The caller frees the result. */
struct replay_holder *replay_holders(const struct replay *replay);

/* Moves the sums on to an instant. Snapshots that were replaced before it are not read. The instant
 * is not whole if retention has deleted one of its files meanwhile. */
bool replay_seek(struct replay *replay, size_t instant, bool *is_whole, struct error *error);

#endif
