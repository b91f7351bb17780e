/* Adds up the processes that a selection takes, from profile after profile.
 *
 * A sum does not say what each process added to a site. So one that is to be stored also keeps its
 * parts: a sum for each class of selection.h, with the highest peak among its processes. */
#ifndef NMT_TARGETS_SUMMING_H
#define NMT_TARGETS_SUMMING_H

#include "profile/selection.h"

/* Zeroed, it asks for the plain sum of everything. */
struct summing_plan {
    struct selection selection;
    enum summing_extra {
        SUMMING_PLAIN,
        SUMMING_PEAKS, /* its peak is each executable's highest, added up */
        SUMMING_PARTS, /* it can be stored, and selected from later */
    } extra;
};

struct summing {
    struct summing_plan plan;
    struct profile *all; /* the processes that were offered, taken or not, and nothing else */

    /* The rest is private. */
    struct profile *sum;
    struct intern keys;
    struct profile **items; /* by the number of the key */
    size_t count, capacity;
    bool lacks_parts;
};

struct summing summing_open(const struct summing_plan *plan);

/* `name` is for messages. Fails for a sum that would have to be divided, and has no parts. */
bool summing_add(struct summing *summing, const struct profile *profile, const char *name,
                 struct error *error);

/* The same, but it takes the profile over, which may save a copy of it. */
bool summing_take(struct summing *summing, struct profile *profile, const char *name,
                  struct error *error);

/* The caller frees the result. NULL if the selection does not pass selection_check. */
struct profile *summing_finish(struct summing *summing, const char *name, struct error *error);

/* Whether or not it was finished. */
void summing_close(struct summing *summing);

#endif
