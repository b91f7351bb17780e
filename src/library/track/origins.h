/* Notes where a module's file lies in its file system (format/mounts.h). A process with mounts of
 * its own takes them with it when it ends, and its paths then mean nothing to whoever names its
 * frames. */
#ifndef NMT_TRACK_ORIGINS_H
#define NMT_TRACK_ORIGINS_H

#include "format/ledger.h"

/* Records the module again, with its origin. Does nothing if that is unknown, or of no use: in the
 * first mount namespace, or where the process writes its own report. */
void origins_record(const struct ledger_module *module);

#endif
