/* Whether a ledger's process still holds it. */
#ifndef NMT_PROC_LIVENESS_H
#define NMT_PROC_LIVENESS_H

#include <stdbool.h>

/* Keeps no lock, and does not mistake another caller for the process. The descriptor must hold no
 * flock of its own. True also if the filesystem cannot tell. */
bool liveness_is_held(int descriptor);

#endif
