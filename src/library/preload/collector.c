#include "preload/collector.h"

#include "format/watched.h"
#include "preload/spawn.h"
#include "startup/folder.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"

#include <errno.h>

#define NS_PER_MS UINT64_C(1000000)

enum {
    /* A parent is busy once its workers are this many exits ahead of one in each period. */
    BURST = 8,
    PERIOD_MS = 500,
    /* A worker waits no longer for a collector that is certain to come to it. */
    WORKER_PATIENCE_MS = 1000,
    /* The other collector may be stopped, or busy with a huge program. */
    PATIENCE_MS = 10000,
    /* Another user's collector may never come to us, and lingers as long as its workers come. */
    STRANGER_PATIENCE_MS = 100,
    LONGEST_PAUSE_MS = 100,
    /* What systemd gives a launcher. */
    LAUNCH_MS = 90000,
};

/* NULL unless we began at a fork, and that parent is still ours. */
static struct ledger_header *map_parent(const struct collector_request *request)
{
    return request->parent->pid != 0 && request->parent->pid == sys_call(SYS_getppid)
               ? folder_map_header(request->folder, request->parent)
               : NULL;
}

static void count_exit(struct ledger_header *parent)
{
    uint64_t now = sys_uptime_ns(), until = parent->busy_until_ns;

    if (until < now + NS_PER_MS * 2 * BURST * PERIOD_MS)
        parent->busy_until_ns = (until > now ? until : now) + NS_PER_MS * PERIOD_MS;
}

/* A collector that lingers is an orphan, and no host may find it among its children. */
static bool wants_lingering(const struct ledger_header *parent)
{
    return parent != NULL && parent->ended_ns == 0 && !parent->orphans_return &&
           !ledger_writer_header->orphans_return &&
           parent->busy_until_ns > sys_uptime_ns() + NS_PER_MS * BURST * PERIOD_MS;
}

/* If the middle of a double fork outlasted its parent, a service manager would take it for the
 * service. So it leaves its ledger to the parent, or else to the child. After a scan it is too late
 * for that. */
static bool is_middle_of_launch(const struct collector_request *request,
                                const struct ledger_header *parent)
{
    return parent != NULL && spawn_has_children(false) &&
           sys_uptime_ns() - parent->run_uptime_ns < NS_PER_MS * LAUNCH_MS &&
           parent->gauges[LEDGER_CHILDREN] <= BURST && parent->state != LEDGER_EXECUTING &&
           !(parent->flags & (LEDGER_CONFINED | LEDGER_SCAN_WANTED)) &&
           folder_is_unreported(request->folder, request->parent);
}

static bool is_gone(int folder, const struct ledger_name *name)
{
    int fd = folder_open_ledger(folder, name);

    if (fd >= 0)
        sys_close(fd);
    return fd == -ENOENT;
}

/* False if another's collector has written the report, or is certain to. A collector takes a parent
 * only after the children that ended before it. */
static bool await_turn(int folder, const struct ledger_name *name)
{
    /* Whoever waits for the run's first process expects all the reports then, and no collector. */
    bool is_first = ledger_writer_header->gauges[LEDGER_ELDER] == 0;
    bool may_leave = !is_first && ledger_writer_header->gauges[LEDGER_CHILDREN] == 0;
    uint64_t promise = name->run + WATCHED_PROMISE + (uint64_t)sys_call(SYS_geteuid);

    for (uint64_t began = sys_uptime_ns(), waited = 0;
         waited < PATIENCE_MS && (is_first || !is_gone(folder, name)) &&
         folder_claim(folder, name->run + WATCHED_COLLECTOR) == -EEXIST;
         waited = (sys_uptime_ns() - began) / NS_PER_MS) {
        if (may_leave && waited >= WORKER_PATIENCE_MS && folder_is_claimed(folder, promise))
            return false;
        if (waited >= STRANGER_PATIENCE_MS &&
            folder_is_claimed(folder, name->run + WATCHED_LINGERER) &&
            !folder_is_claimed(folder, promise))
            break;
        /* Each lock makes all the others slower. */
        if (!folder_is_claimed(folder, name->run + WATCHED_BELL))
            folder_share(folder, name->run + WATCHED_BELL);
        sys_sleep_ms(waited / 4 < LONGEST_PAUSE_MS ? (unsigned)waited / 4 + 1 : LONGEST_PAUSE_MS);
    }
    return !is_gone(folder, name);
}

static void report_in_turn(const struct collector_request *request,
                           const struct ledger_header *parent)
{
    uint64_t mask = sys_signal_mask(SIG_SETMASK, UINT64_MAX);
    bool is_needed = await_turn(request->folder, request->name);

    /* Another thread may have forked, and closing would then not be enough. */
    folder_release(request->folder, request->name->run + WATCHED_BELL);
    if (is_needed) {
        ledger_writer_header->wants_lingering = wants_lingering(parent);
        spawn_collector(request->path);
    }
    folder_release(request->folder, request->name->run + WATCHED_COLLECTOR);
    sys_signal_mask(SIG_SETMASK, mask | spawn_pending_signals());
}

void collector_report(const struct collector_request *request)
{
    if (request->folder < 0) {
        spawn_collector(request->path);
        return;
    }

    struct ledger_header *parent = map_parent(request);

    if (parent != NULL)
        count_exit(parent);
    if (!is_middle_of_launch(request, parent))
        report_in_turn(request, parent);
    folder_unmap_header(parent);
}
