/* The little that a leak scan needs of a live ledger while its process is held. The walk over the
 * records, which takes long where there are many sites, is made before that. */
#ifndef NMT_FILES_LEDGER_OUTLINE_H
#define NMT_FILES_LEDGER_OUTLINE_H

#include "files/ledger_view.h"
#include "profile/profile.h"

/* Begin with it zeroed. It is what a view has found so far. */
struct ledger_outline {
    uint32_t scanned;
    struct ledger_spans region_records, pending;
};

/* `profile` was loaded from the input with LOAD_PROCESSES. This gives its process an `allocator`,
 * and replaces its regions with the present ones, which have no sites. A later call looks at only
 * the records that are new. */
bool ledger_outline_update(struct ledger_outline *outline, const struct input *input,
                           struct profile *profile);
void ledger_outline_free(struct ledger_outline *outline);

#endif
