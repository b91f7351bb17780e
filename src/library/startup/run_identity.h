/* Finds out which process this is, and to which run it belongs.
 *
 * The environment would be the easy way to tell a descendant its run, but the host can see that.
 * So a new image looks for the ledger of its previous image, or of its nearest tracked ancestor.
 * If the parent's has been deleted, its name is still among the parent's mappings. */
#ifndef NMT_STARTUP_RUN_IDENTITY_H
#define NMT_STARTUP_RUN_IDENTITY_H

#include "format/file_names.h"

/* The start time of a process and its parent; false if /proc does not say. Pid 0 is the caller. */
bool run_identity_read_process(uint32_t pid, uint64_t *start_ticks, uint32_t *parent);

/* Whether a start that /proc shows us is one that was recorded, perhaps before we entered a time
 * namespace. */
bool run_identity_is_same_start(uint64_t recorded, uint64_t seen);

/* For LEDGER_BOOT. */
uint64_t run_identity_boot(void);

/* Fills in the pid, its namespace and the start time, and sets the image to 0. */
void run_identity_of_self(struct ledger_name *name);

/* Sets the image's number and the run, for a process that has just been identified, and takes the
 * output folder from the run. `relative` names the earlier image if there was one, or else the
 * nearest tracked ancestor; its pid is 0 if there is neither. Returns true if this image begins a
 * run. */
bool run_identity_join(int folder, struct ledger_name *name, struct ledger_name *relative);

/* Tells the nearest tracked ancestor that this process has no ledger in the run of `name`. False if
 * that run has no such ancestor. `was_tracked` is as for folder_count_untracked_child. */
bool run_identity_report_untracked(int folder, const struct ledger_name *name, bool was_tracked);

#endif
