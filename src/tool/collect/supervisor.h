/* The process that writes the reports of a whole run, for `nmt run`.
 *
 * It is apart from the one that waits for the program. So signals are passed on however long naming
 * takes, and if it dies its lock goes with it, and the run's processes report for themselves. */
#ifndef NMT_COLLECT_SUPERVISOR_H
#define NMT_COLLECT_SUPERVISOR_H

#include "base/error.h"
#include "format/settings.h"
#include "profile/selection.h"
#include "query/focus.h"

#include <sys/types.h>

/* Bits of its exit status. The last two are set only with SETTINGS_LEAKS. */
enum {
    SUPERVISOR_UNWRITTEN = 1 << 0, /* a report could not be written, or made */
    SUPERVISOR_LEAKS = 1 << 2,
    SUPERVISOR_UNSURE = 1 << 3, /* no leak was found, but one may have been missed */
};

struct supervisor {
    struct focus focus;         /* of what is printed and judged at the end; the caller sets it */
    struct selection selection; /* likewise */
    bool is_quiet;              /* the caller sets it: only leaks and problems are printed */
    uint64_t run;
    pid_t pid;
    int channel;
};

/* Begins a run. The folders in `settings` are absolute; `shown_output` is how the user wrote the
 * output folder. The caller has blocked all signals. */
bool supervisor_start(struct supervisor *supervisor, const struct settings *settings,
                      const char *shown_output, struct error *error);

/* Says that the program has started. */
void supervisor_follow(const struct supervisor *supervisor, pid_t program);

/* Asks for the last reports. `status` is the program's, from wait. The supervisor then exits. */
void supervisor_finish(const struct supervisor *supervisor, int status);

/* In place of both, if the program could not start. The supervisor exits in silence. */
void supervisor_cancel(const struct supervisor *supervisor);

#endif
