/* Whether a ledger's process still holds it, and other signs of life that are locks. */
#ifndef NMT_PROC_LIVENESS_H
#define NMT_PROC_LIVENESS_H

#include <stdbool.h>
#include <sys/types.h>

/* Keeps no lock, and does not mistake another caller for the process. The descriptor must hold no
 * flock of its own. True also if the filesystem cannot tell. Where a mapping keeps no lock, as on
 * overlayfs, it looks for the mapping itself. */
bool liveness_is_held(int descriptor);

/* Claims a byte of the file, until the descriptor is closed; false if another has. A read-only
 * descriptor cannot take a write lock, so each announces itself with a read lock, and backs off if
 * it then sees another's. Where the filesystem has no locks, none is seen. This is independent of
 * flock. */
bool liveness_claim(int descriptor, off_t byte);

#endif
