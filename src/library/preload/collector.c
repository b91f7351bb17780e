#include "preload/collector.h"

#include "format/watched.h"
#include "preload/spawn.h"
#include "startup/folder.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"

#include <errno.h>

enum {
    /* A parent's workers start this many collectors in a row, and then one in each period. */
    BURST = 8,
    PERIOD_NS = 500 * 1000 * 1000,
    /* They also start one before so many ledgers are left that pruning would have to. */
    BATCH = FILE_NAMES_KEPT_LEDGERS - 2,
    /* The other collector may be stopped, or busy with a huge program. */
    PATIENCE_MS = 10000,
    LONGEST_PAUSE_MS = 100,
};

static bool is_turn_due(struct ledger_header *parent)
{
    uint64_t now = sys_uptime_ns(), due = parent->next_collector_ns;

    /* One that leaves children may be the middle of a double fork. If that outlasted its parent, a
     * service manager would take it for the service. */
    if (due > now + (uint64_t)BURST * PERIOD_NS || spawn_has_children(false))
        return atomic_fetch_add(&parent->left_to_parent, 1) % BATCH == BATCH - 1;
    parent->next_collector_ns = (due > now ? due : now) + PERIOD_NS;
    return true;
}

/* We have ended, and then find the parent's ledger unreported. Whoever reports that one looks for
 * finished ledgers afterwards, and so finds ours. */
static bool leaves_it_to_parent(const struct collector_request *request)
{
    if (request->parent->pid == 0 || request->parent->pid != sys_call(SYS_getppid))
        return false;

    struct ledger_header *parent = folder_map_header(request->folder, request->parent);
    bool leaves = parent != NULL && folder_is_unreported(request->folder, request->parent) &&
                  parent->state != LEDGER_EXECUTING && !(parent->flags & LEDGER_CONFINED) &&
                  (parent->ended_ns != 0 ||
                   folder_is_claimed(request->folder, request->name->run + WATCHED_COLLECTOR) ||
                   !is_turn_due(parent));

    folder_unmap_header(parent);
    return leaves;
}

static bool is_gone(int folder, const struct ledger_name *name)
{
    int fd = folder_open_ledger(folder, name);

    if (fd >= 0)
        sys_close(fd);
    return fd == -ENOENT;
}

/* False if another's collector has written the report meanwhile. */
static bool await_turn(int folder, const struct ledger_name *name)
{
    /* Whoever waits for the run's first process expects all the reports then. */
    bool waits_for_all = ledger_writer_header->gauges[LEDGER_ELDER] == 0;

    for (unsigned waited = 0, pause; waited < PATIENCE_MS; waited += pause) {
        if (folder_claim(folder, name->run + WATCHED_COLLECTOR) != -EEXIST ||
            (!waits_for_all && is_gone(folder, name)))
            break;
        pause = waited / 8 < LONGEST_PAUSE_MS ? waited / 8 + 2 : LONGEST_PAUSE_MS;
        sys_sleep_ms(pause);
    }
    return !is_gone(folder, name);
}

void collector_report(const struct collector_request *request)
{
    if (request->folder < 0) {
        spawn_collector(request->path);
    } else if (!leaves_it_to_parent(request)) {
        uint64_t mask = sys_signal_mask(SIG_SETMASK, UINT64_MAX);

        if (await_turn(request->folder, request->name))
            spawn_collector(request->path);
        /* Another thread may have forked, and closing would then not be enough. */
        folder_release(request->folder, request->name->run + WATCHED_COLLECTOR);
        sys_signal_mask(SIG_SETMASK, mask | spawn_pending_signals());
    }
}
