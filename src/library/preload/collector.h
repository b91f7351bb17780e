/* Gets an exiting process its report where there is no supervisor.
 *
 * A collector takes tens of milliseconds to start naming frames, and little for each further
 * ledger. So a run has one at a time, which takes all the finished ledgers. Other processes wait
 * for it. Where workers exit in quick succession, it lingers for the next. */
#ifndef NMT_PRELOAD_COLLECTOR_H
#define NMT_PRELOAD_COLLECTOR_H

#include "format/file_names.h"

struct collector_request {
    int folder; /* the ledger folder, or -EMFILE */
    const struct ledger_name *name;
    const struct ledger_name *parent; /* its pid is 0 unless this image began at a fork */
    const char *path;
};

/* The ledger has its final figures. Safe in a signal handler, but not reentrant. */
void collector_report(const struct collector_request *request);

#endif
