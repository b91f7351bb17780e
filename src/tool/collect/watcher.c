#include "collect/watcher.h"

#include "base/clock.h"
#include "base/complain.h"
#include "base/signals.h"
#include "collect/collector.h"
#include "collect/followed.h"
#include "proc/procfs.h"
#include "proc/recovery.h"
#include "targets/folder.h"
#include "targets/process.h"
#include "targets/prune.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAUSE_MS = 100, /* between looks at the ledger folder */
    /* A parent may be gone before the child that it forked has made a ledger. */
    LINGER_MS = 200,
    /* The lock on a ledger can outlast its process by a moment. */
    SETTLE_MS = 5,
};

#define STOP_DELAY_NS UINT64_C(5000000000)

struct watcher {
    struct periodic *periodic;
    struct followed followed;
    bool is_attending;
    bool borrows_stderr;
    int signals;
    uint64_t stop_ns; /* on CLOCK_MONOTONIC; UINT64_MAX until a signal comes */
};

static bool may_sweep(const struct watcher *watcher, const struct ledgers_file *file)
{
    const struct sweep *sweep = watcher->periodic->sweep;

    /* With `raw`, the next image moves the ledger of the one that it replaced. */
    return watcher->is_attending && !(sweep->is_raw && file->status == LEDGERS_REPLACED) &&
           !prune_is_supervised(&sweep->ledgers, sweep->run);
}

static void report_ended(struct watcher *watcher, struct ledgers_file *file)
{
    if (!ledgers_is_set_aside(file) && may_sweep(watcher, file)) {
        struct ledgers_file given = *file;

        file->descriptor = -1;
        sweep_add(watcher->periodic->sweep, &given, 0);
        return;
    }
    /* Whoever else reports it writes to the run's own folder, which a visitor's need not be. */
    if (recovery_is_copy(file->descriptor))
        complain("process %u has ended, and its last figures went with its deleted ledger; if it "
                 "exited, its own report has them",
                 file->name.pid);
    else if (!watcher->is_attending)
        periodic_add_last(watcher->periodic, file);
    ledgers_close_file(file);
}

/* Returns the oldest ledger whose process has not ended, or NULL. */
static const struct ledgers_file *look(struct watcher *watcher)
{
    struct sweep *sweep = watcher->periodic->sweep;
    const struct ledgers_file *oldest = NULL;
    bool is_due = periodic_pause_ms(watcher->periodic, 1) == 0;
    size_t taken_before = sweep->taken;

    followed_update(&watcher->followed);
    for (struct followed_ledger *ledger = watcher->followed.table; ledger != NULL;
         ledger = ledger->hh.next) {
        if (!followed_open(&watcher->followed, ledger))
            continue;
        if (ledger->file.status >= LEDGERS_EXITED) {
            ledger->is_pending = false;
            ledgers_let_go(&sweep->ledgers, &ledger->file.name);
            report_ended(watcher, &ledger->file);
            continue;
        }
        if (oldest == NULL)
            oldest = &ledger->file;
        if (is_due)
            periodic_add(watcher->periodic, &ledger->file);
        followed_put_down(ledger);
    }
    sweep_flush(sweep);
    if (sweep->taken > taken_before)
        collector_prune(&sweep->ledgers);
    if (is_due && oldest != NULL)
        periodic_end(watcher->periodic);
    return oldest;
}

/* A process that is ending has closed its descriptors, but its last report may need a message. */
static bool is_stderr_in_use(const struct watcher *watcher)
{
    struct stat ours;

    if (fstat(STDERR_FILENO, &ours) != 0 || S_ISREG(ours.st_mode))
        return true;
    for (struct followed_ledger *ledger = watcher->followed.table; ledger != NULL;
         ledger = ledger->hh.next) {
        struct ledger_name identity;
        int pid = ledger->file.pid;

        if (ledger->is_pending && pid != 0 &&
            (procfs_leads_to(procfs_path(pid, "fd/2").text, &ours) ||
             procfs_identify(pid, &identity) == PROCFS_GONE))
            return true;
    }
    return false;
}

/* Whoever reads the other end of a pipe waits until we close it too. */
static void release_stderr(struct watcher *watcher)
{
    if (!watcher->borrows_stderr || is_stderr_in_use(watcher))
        return;

    int plug = open("/", O_PATH | O_CLOEXEC);

    dup2(plug, STDERR_FILENO);
    close(plug);
    watcher->borrows_stderr = false;
}

/* Ends early at a signal, or when the process does. A pid of 0 gives a descriptor of -1, which poll
 * passes by. */
static void rest(struct watcher *watcher, int milliseconds, int pid)
{
    struct pollfd events[] = {{.fd = watcher->signals, .events = POLLIN},
                              {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN}};
    struct signalfd_siginfo signal;

    poll(events, 2, milliseconds);
    if (events[1].fd >= 0)
        close(events[1].fd);
    if (events[1].revents != 0)
        poll(NULL, 0, SETTLE_MS);
    if (read(watcher->signals, &signal, sizeof signal) > 0 && watcher->stop_ns == UINT64_MAX)
        watcher->stop_ns = clock_ns(CLOCK_MONOTONIC) + (watcher->is_attending ? STOP_DELAY_NS : 0);
}

static void follow(struct periodic *periodic, const struct ledger_name *root, bool is_attending)
{
    sigset_t stops = signals_block_stops();
    struct watcher watcher = {
        .periodic = periodic,
        .followed = {.ledgers = &periodic->sweep->ledgers, .root = *root},
        .is_attending = is_attending,
        .borrows_stderr = is_attending,
        .signals = signalfd(-1, &stops, SFD_NONBLOCK | SFD_CLOEXEC),
        .stop_ns = UINT64_MAX,
    };

    signals_prepare();
    collector_raise_limits();
    periodic->sweep->keeps_no_sum = true;
    for (bool has_lingered = false; clock_ns(CLOCK_MONOTONIC) < watcher.stop_ns;) {
        const struct ledgers_file *oldest = look(&watcher);

        if (oldest == NULL && has_lingered)
            break;
        has_lingered = oldest == NULL;
        if (oldest == NULL)
            periodic_finish(periodic);
        release_stderr(&watcher);
        if (oldest == NULL)
            rest(&watcher, LINGER_MS, 0);
        else
            rest(&watcher, periodic_pause_ms(periodic, PAUSE_MS), oldest->pid);
    }
    followed_close(&watcher.followed);
    textfile_close(&periodic->textfile);
    retention_close(&periodic->retention);
    close(watcher.signals);
}

/* The oldest process stands for its whole run. That takes in daemons, which have lost their parent.
 */
static bool is_oldest(const struct ledgers *ledgers, const struct ledger_name *name)
{
    for (size_t i = 0; i < ledgers->count; i++) {
        if (ledgers->names[i].run == name->run)
            return process_name_is_same(ledgers->names[i], *name);
    }
    return false;
}

/* It may have been deleted from the folder already. */
static void hold_ledger(struct ledgers *ledgers, int pid, const struct ledger_name *name)
{
    struct process process = process_open(pid);

    if (process.ledger >= 0)
        ledgers_hold(ledgers, name, process.ledger);
    process_close(&process);
    ledgers_scan(ledgers);
}

static bool visit(struct sweep *sweep, int pid, struct ledger_name root,
                  const struct settings *settings, struct error *error)
{
    struct periodic periodic;

    sweep->output = (struct report_folder){settings->output,
                                           folder_make(settings->output, "output folder", error)};
    if (sweep->output.folder < 0)
        return fail(error, "%s; choose another with -o", error->message);
    complain("writing reports of process %d to %s until it ends; Ctrl-C stops", pid,
             settings->output);
    sweep->run = root.run;
    hold_ledger(&sweep->ledgers, pid, &root);
    periodic_start(&periodic, sweep, settings);
    periodic.root = root;
    if (is_oldest(&sweep->ledgers, &root))
        root.pid = 0;
    periodic.due_ns = clock_ns(CLOCK_MONOTONIC);
    follow(&periodic, &root, false);
    return periodic.lost == 0 || fail(error, "%zu of the reports could not be written to %s",
                                      periodic.lost, settings->output);
}

bool watch_process(int pid, const struct settings *settings, struct error *error)
{
    struct sweep sweep = {.ledgers.folder = -1, .output.folder = -1};
    struct ledger_name root;
    char *folder = process_find_folder(pid, &root, error);
    bool is_done = folder != NULL && ledgers_open(&sweep.ledgers, folder, error) &&
                   visit(&sweep, pid, root, settings, error);

    sweep_close(&sweep);
    free(folder);
    return is_done;
}

void watch_run(struct periodic *periodic)
{
    follow(periodic, &(struct ledger_name){.run = periodic->sweep->run}, true);
}

bool watch_run_id(uint64_t run, const struct settings *settings)
{
    struct sweep sweep = {
        .output = {settings->output, -1}, .run = run, .is_raw = settings->at_exit == SETTINGS_RAW};
    struct periodic periodic;
    struct error error;

    if (!ledgers_open(&sweep.ledgers, settings->ledger_dir, &error)) {
        complain("no periodic reports: %s", error.message);
        return false;
    }
    periodic_start(&periodic, &sweep, settings);
    watch_run(&periodic);
    sweep_close(&sweep);
    return periodic.lost == 0 && sweep.unwritten == 0;
}
