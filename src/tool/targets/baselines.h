/* The baselines that `nmt baseline PID` remembers: snapshots in the ledger folder, with mode 0600.
 *
 * Each is named after its user and after the process as its ledger names it, with its start time
 * and run, so a reused pid finds none. Each user has one for a process. */
#ifndef NMT_TARGETS_BASELINES_H
#define NMT_TARGETS_BASELINES_H

#include "profile/selection.h"
#include "targets/ledgers.h"

/* Whether both are of one image of one process. */
bool baselines_same_image(const struct profile *one, const struct profile *other);

/* Names the target's frames, and writes its snapshot to `path`, or remembers it if that is NULL.
 * `target` and `ledger_dir` are as for target_load. */
bool baselines_take(const char *target, const char *ledger_dir, const struct selection *selection,
                    const char *path, struct error *error);

/* The baseline of the profile's one process; NULL if there is none. */
struct profile *baselines_load(const struct ledgers *ledgers, const struct profile *profile,
                               struct error *error);

/* Removes our baselines that nothing can be compared with: neither their process nor a ledger of it
 * is left. Where it cannot be told whether a process exists, they go after a week. */
void baselines_prune(const struct ledgers *ledgers);

/* The baseline in ledgers_folder(ledger_dir), which it also prunes. `pid` is as typed. */
struct profile *baselines_recall(const struct profile *target, const char *pid,
                                 const char *ledger_dir, struct error *error);

#endif
