#include "exported/cancelled.h"

#include "preload/entry.h"
#include "preload/next.h"
#include "preload/spawn.h"
#include "sys/sys.h"

#include <signal.h>

/* Nothing says which child a signal ended, so each one that was sent excuses at most one. */
EXPORTED int kill(pid_t pid, int number)
{
    int result = NEXT(kill)(pid, number);

    if (result == 0 && number != 0)
        entry_process.signals_sent++;
    return result;
}

void cancelled_forget_children(void)
{
    int sent = atomic_exchange(&entry_process.signals_sent, 0);

    if (sent <= 0 || !entry_is_own_process() || load_relaxed(&sys_confined) ||
        spawn_has_children(false))
        return;

    const struct ledger_header *header = ledger_writer_header;
    int unanswered =
        (int)(header->gauges[LEDGER_STARTED_CHILDREN] - header->events[LEDGER_UNTRACKED_CHILDREN] -
              header->gauges[LEDGER_CHILDREN]);

    if (unanswered > 0)
        entry_count_children(unanswered < sent ? -unanswered : -sent);
}
