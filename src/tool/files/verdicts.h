/* What a leak scan found, by the site ids of one ledger.
 *
 * A scan at exit leaves its verdicts in a record of the ledger, so that they reach whoever
 * writes the report. docs/formats.md has the layout. */
#ifndef NMT_FILES_VERDICTS_H
#define NMT_FILES_VERDICTS_H

#include "files/input.h"
#include "profile/profile.h"

struct verdict {
    uint64_t site;
    struct profile_amount lost, indirect;
};

struct verdicts {
    struct profile_scan scan;
    struct verdict *items;
    size_t count;
    struct profile_owned *owned; /* with the ledger's ids for sites */
    size_t owned_count;
};

void verdicts_free(struct verdicts *verdicts);

/* `profile` is loaded from that ledger. A site never loses more than it holds. */
void verdicts_apply(const struct verdicts *verdicts, struct profile *profile);

/* `ledger` is open for writing, and its process may be adding records too. False, with errno set,
 * on failure. */
bool verdicts_append(const struct verdicts *verdicts, int ledger);

/* Applies the verdicts that the ledger holds, if any. */
bool verdicts_load(const struct input *input, struct profile *profile);

#endif
