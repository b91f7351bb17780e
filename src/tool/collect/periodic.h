/* The periodic reports of one run: when they are due, their writing, and their retention. The
 * caller finds the ledgers. At each interval it calls periodic_add for each, then periodic_end. */
#ifndef NMT_COLLECT_PERIODIC_H
#define NMT_COLLECT_PERIODIC_H

#include "collect/retention.h"
#include "collect/sweep.h"
#include "collect/textfile.h"

struct periodic {
    struct sweep *sweep; /* for its folders, and the names that it knows */
    struct retention retention;
    struct textfile textfile;
    struct ledger_name root; /* of `nmt watch`, which expects no other reports; else zeroed */
    unsigned formats;        /* as in struct settings */
    uint64_t interval_ns;    /* 0 if no report is ever due */
    uint64_t due_ns;         /* on CLOCK_MONOTONIC */
    size_t lost;             /* reports that could not be written */
    size_t lost_lately;      /* since the last interval in which none was */
    bool is_losing;          /* in this interval */
};

/* The first is due after one interval. */
void periodic_start(struct periodic *periodic, struct sweep *sweep,
                    const struct settings *settings);

/* The time until the next is due, up to `most_ms`; 0 if it is due now. */
int periodic_pause_ms(const struct periodic *periodic, int most_ms);

/* For a process that is LEDGERS_RUNNING or LEDGERS_RELEASED; it passes by any other. A series of
 * failures gets one message as it begins, and one as it ends. */
void periodic_add(struct periodic *periodic, const struct ledgers_file *file);

/* Writes the last report of an ended process unless the folder has it, and leaves the ledger to
 * whoever sweeps the run. */
void periodic_add_last(struct periodic *periodic, const struct ledgers_file *file);

void periodic_end(struct periodic *periodic);

/* After the run's last reports: applies the retention once more, and ends the textfile. */
void periodic_finish(struct periodic *periodic);

#endif
