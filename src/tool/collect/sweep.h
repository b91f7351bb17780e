/* Turns the ledgers of one run into reports, for `nmt collect`, the supervisor and a watcher.
 *
 * Everything goes to the sweep's own output folder. What a ledger says of its output is not heeded:
 * it may be another user's. A ledger is removed once its report is written, except that a killed
 * process's is set aside, and that of a process that still exists is left alone. */
#ifndef NMT_COLLECT_SWEEP_H
#define NMT_COLLECT_SWEEP_H

#include "analysis/why/record.h"
#include "collect/report_folder.h"
#include "targets/ledgers.h"
#include "targets/summing.h"

enum { SWEEP_BATCH = 128 };

struct sweep_item {
    struct ledgers_file file;
    struct profile *profile;
};

struct sweep {
    /* Set by the caller, with the rest zeroed. */
    struct ledgers ledgers;
    struct report_folder output;
    uint64_t run;
    bool is_raw; /* name nothing, and write no text */
    /* Nobody will come after us, so a ledger whose report fails is set aside, to be pruned. */
    bool is_supervisor;
    bool keeps_no_sum;      /* for a sweep that may last for ever: `sum` then gains only names */
    struct record *record;  /* gains each process that is summed; may be NULL */
    struct summing *chosen; /* likewise; if not NULL, the record gains only those that it takes */

    /* Of all that was read, unless `is_raw`; NULL if nothing was. It also keeps the names. */
    struct profile *sum;
    bool is_sum_partial; /* it grew too large, and was begun again */
    size_t taken;        /* how many ledgers were dealt with */
    size_t unwritten;    /* how many reports could not be written */
    size_t damaged;      /* how many ledgers could not be read */

    struct sweep_item batch[SWEEP_BATCH];
    size_t batch_count, batch_sites;
};

/* Opens the run's next ledger that is not set aside, in the latest scan. `cursor` begins at 0. */
bool sweep_next(struct sweep *sweep, size_t *cursor, struct ledgers_file *file);

/* Both take over what they are given, and complain of what fails. `signal` is what killed the
 * process, or 0 if that is unknown. Frames are named for many ledgers at once, so the report may
 * not be written until sweep_flush. */
void sweep_add(struct sweep *sweep, struct ledgers_file *file, uint32_t signal);
void sweep_add_loaded(struct sweep *sweep, struct ledgers_file *file, struct profile *profile);
void sweep_flush(struct sweep *sweep);

/* In place of those, if its report cannot be written. Only the first gets a complaint. */
void sweep_give_up(struct sweep *sweep, struct ledgers_file *file, const struct error *error);

/* Names the profile's frames. Those that the sweep has named before cost only a look-up. */
void sweep_name(struct sweep *sweep, struct profile *profile);

/* Whether the process belongs in the record. */
bool sweep_chooses(const struct sweep *sweep, const struct profile *profile);

/* What a shell's child is between fork and exec. It gets no report, which would double the files,
 * unless it has started a process or has something to say against a verdict. */
bool sweep_is_empty_prelude(const struct profile *profile);

void sweep_close(struct sweep *sweep);

#endif
