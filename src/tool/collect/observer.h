/* Looks at a run's processes now and then, so that `nmt run` can end by saying what grew. Looks
 * become rarer as the run goes on, and never take more than a small share of the time. */
#ifndef NMT_COLLECT_OBSERVER_H
#define NMT_COLLECT_OBSERVER_H

#include "analysis/why/why.h"
#include "collect/sweep.h"

struct observer {
    struct sweep *sweep; /* NULL if nothing is to be looked at */
    uint64_t began_ns, due_ns, clock_shift_ns;
    size_t round;
    bool has_skipped; /* a running process */
    struct why_case asked;
    uint64_t spent_ns, most_spent_ns; /* of the processor's time */
};

/* From now on the sweep adds the processes that end to the observer's record. */
void observer_start(struct observer *observer, struct sweep *sweep);

/* How long until the next look is due, or `most_ms` if that is less. */
int observer_pause_ms(const struct observer *observer, int most_ms);

/* If it is due, at the ledgers of the sweep's latest scan. */
void observer_look(struct observer *observer);

/* Prints the answer on stderr, and frees the record. `target` is the output folder as the user
 * wrote it. After a report of leaks, it does not repeat what that said. */
void observer_answer(struct observer *observer, struct profile *sum, const char *target,
                     const struct focus *focus, const struct selection *selection,
                     bool follows_leaks);

#endif
