/* What a leak scan found, by the site ids of one ledger.
 *
 * A scan at exit leaves its verdicts past the end of the ledger's file, so that they reach whoever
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
    struct verdict *items; /* the caller frees them */
    size_t count;
};

/* `profile` is loaded from that ledger. A site never loses more than it holds. */
void verdicts_apply(const struct verdicts *verdicts, struct profile *profile);

/* `ledger` is open for writing. False, with errno set, on failure. */
bool verdicts_append(const struct verdicts *verdicts, int ledger);

/* Applies the verdicts that follow the ledger, if any do. */
bool verdicts_load(const struct input *input, struct profile *profile);

#endif
