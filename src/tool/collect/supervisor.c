#include "collect/supervisor.h"

#include "analysis/launchers.h"
#include "analysis/leaks.h"
#include "base/clock.h"
#include "base/complain.h"
#include "base/progress.h"
#include "base/signals.h"
#include "collect/child.h"
#include "collect/collector.h"
#include "collect/observer.h"
#include "collect/watcher.h"
#include "format/watched.h"
#include "proc/procfs.h"
#include "profile/merge.h"
#include "profile/missing.h"
#include "report/report.h"
#include "targets/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Between sweeps. The pause doubles while they find nothing. */
    MIN_PAUSE_MS = 25,
    MAX_PAUSE_MS = 400,
    /* The last sweep waits this long for processes that are in the middle of exec or exit. */
    SETTLE_STEP_MS = 2,
    SETTLE_STEPS = 100,
};

struct watch {
    struct sweep sweep;
    struct periodic periodic;
    struct observer observer;
    struct summing chosen;
    int channel;
    int lock, folder_lock;
    char lock_name[FILE_NAMES_MAX];
    const char *shown_output;
    const struct supervisor *supervisor;
    bool is_off, seeks_leaks;
    pid_t program;
    bool has_status;
    int status; /* the program's, from wait */
};

static bool is_program(const struct watch *watch, const struct ledgers_file *file)
{
    return file->name.pid == (uint32_t)watch->program &&
           (file->name.pid_namespace == 0 || file->name.pid_namespace == procfs_own_namespace());
}

/* Returns whether there were any. The program's own waits until we hear how it ended, which also
 * frees the terminal for progress. */
static bool sweep_finished(struct watch *watch)
{
    struct sweep *sweep = &watch->sweep;
    size_t taken_before = sweep->taken;
    bool any_stays = sweep->unwritten > 0;
    struct ledgers_file file;

    ledgers_scan(&sweep->ledgers);
    for (size_t cursor = 0; sweep_next(sweep, &cursor, &file);) {
        if (file.status < LEDGERS_EXITED ||
            ((file.status == LEDGERS_KILLED || file.status == LEDGERS_EXITED) &&
             is_program(watch, &file))) {
            ledgers_hold(&sweep->ledgers, &file.name, file.descriptor);
            ledgers_close_file(&file);
            continue;
        }
        any_stays = any_stays || file.status == LEDGERS_KILLED;
        sweep_add(sweep, &file, 0);
    }
    sweep_flush(sweep);
    if (any_stays && sweep->taken > taken_before)
        collector_prune(&sweep->ledgers);
    return sweep->taken > taken_before;
}

static void report_running(struct watch *watch)
{
    struct ledgers_file file;

    for (size_t cursor = 0; sweep_next(&watch->sweep, &cursor, &file);) {
        periodic_add(&watch->periodic, &file);
        ledgers_close_file(&file);
    }
    periodic_end(&watch->periodic);
}

static bool is_settled(struct sweep *sweep)
{
    struct ledgers_file file;

    ledgers_scan(&sweep->ledgers);
    for (size_t cursor = 0; sweep_next(sweep, &cursor, &file);) {
        ledgers_close_file(&file);
        if (file.status == LEDGERS_RELEASED || file.status == LEDGERS_EXITING)
            return false;
    }
    return true;
}

/* Returns whether any process of the run is left. */
static bool sweep_all(struct watch *watch)
{
    struct sweep *sweep = &watch->sweep;
    struct ledgers_file file;
    bool any_is_left = false;

    ledgers_scan(&sweep->ledgers);
    for (size_t cursor = 0; sweep_next(sweep, &cursor, &file);) {
        bool has_status = watch->has_status && is_program(watch, &file);

        any_is_left = any_is_left || file.status < LEDGERS_EXITING;
        if (has_status && file.status == LEDGERS_KILLED && WIFEXITED(watch->status))
            ledgers_mark_exited(&file, WEXITSTATUS(watch->status));
        sweep_add(sweep, &file,
                  has_status && WIFSIGNALED(watch->status) ? (uint32_t)WTERMSIG(watch->status) : 0);
    }
    sweep_flush(sweep);
    return any_is_left;
}

/* `nmt run` returns when we exit, so a child of ours goes on with a daemon's periodic reports. */
static void leave_watcher(struct watch *watch)
{
    pid_t pid = fork();

    if (pid < 0)
        complain("periodic reports end here: cannot start a process: %s", strerror(errno));
    if (pid != 0)
        return;
    setsid();
    prctl(PR_SET_NAME, "nmt");
    watch->sweep.is_supervisor = false;
    watch->sweep.record = NULL;
    watch->sweep.chosen = NULL;
    if (chdir("/") == 0)
        watch_run(&watch->periodic);
    _exit(EXIT_SUCCESS);
}

/* With the ledger folder went our locks, and processes have reported for themselves since. */
static void sum_output_folder(struct sweep *sweep)
{
    struct error ignored;
    struct profile *sum = folder_load(sweep->output.path, &ignored);

    if (sum == NULL || sum->processes[0].run != sweep->run) {
        profile_free(sum);
        return;
    }
    profile_free(sweep->sum);
    sweep->sum = sweep->is_raw ? NULL : sum;
    sweep->taken = sum->process_count + sweep->unwritten;
    if (sweep->is_raw)
        profile_free(sum);
}

/* Leaves in the sweep's sum only the processes of --only. */
static bool choose(struct sweep *sweep, struct error *error)
{
    struct profile *sum;

    if (sweep->ledgers.was_removed) {
        sum = folder_select(sweep->output.path, &sweep->chosen->plan, error);
    } else {
        missing_count(sweep->chosen->all);
        sum = summing_finish(sweep->chosen, "the run", error);
    }
    if (sum != NULL && sum->processes[0].run != sweep->run) {
        profile_free(sum);
        return fail(error, "--only cannot be applied: another run has written to %s",
                    sweep->output.path);
    }
    if (sum == NULL)
        return false;
    merge_take_names(sum, sweep->sum);
    profile_free(sweep->sum);
    sweep->sum = sum;
    return true;
}

static enum leaks_verdict print_leaks(const struct watch *watch)
{
    struct report_options options = {.kind = REPORT_BRIEF_LEAKS,
                                     .query.focus = watch->supervisor->focus};
    enum leaks_verdict verdict = LEAKS_UNSURE;
    struct error error;
    struct analysis *analysis = report_analyse(watch->sweep.sum, &options, &error);

    if (analysis != NULL) {
        report_print(stderr, analysis, &options);
        verdict =
            watch->sweep.chosen != NULL ? analysis->leaks->verdict : launchers_judge(analysis);
    } else {
        complain("%s", error.message);
    }
    analysis_free(analysis);
    return verdict;
}

/* Returns bits of the exit status. */
static int print_sum(struct watch *watch)
{
    struct sweep *sweep = &watch->sweep;
    enum leaks_verdict verdict = LEAKS_UNSURE;
    struct error error;

    if (watch->supervisor->is_quiet && !watch->seeks_leaks)
        return 0;
    if (sweep->is_sum_partial) {
        complain("the run had too many processes to be summed here");
    } else if (sweep->sum != NULL) {
        missing_count(sweep->sum);
        if (sweep->chosen != NULL && !choose(sweep, &error)) {
            complain("%s", error.message);
            return SUPERVISOR_UNWRITTEN;
        }
        if (watch->seeks_leaks)
            verdict = print_leaks(watch);
        if (!watch->supervisor->is_quiet && sweep->sum->process_count > 0)
            observer_answer(&watch->observer, sweep->sum, watch->shown_output,
                            &watch->supervisor->focus, &watch->supervisor->selection,
                            watch->seeks_leaks);
    }
    if (!watch->seeks_leaks || (verdict == LEAKS_NONE && sweep->damaged == 0))
        return 0;
    return verdict == LEAKS_FOUND ? SUPERVISOR_LEAKS : SUPERVISOR_UNSURE;
}

static void print_outcome(const struct watch *watch)
{
    const struct sweep *sweep = &watch->sweep;
    const char *output = watch->shown_output;

    if (watch->is_off)
        complain("nothing was tracked: the level is off");
    else if (sweep->taken == 0)
        complain("nothing was tracked: no process of this run left a ledger in %s",
                 sweep->ledgers.path);
    else if (sweep->unwritten > 0)
        complain("%zu of %zu reports could not be written to %s", sweep->unwritten, sweep->taken,
                 output);
    else if (!watch->supervisor->is_quiet)
        complain("the %s are in %s; `nmt %s %s` shows every site",
                 sweep->is_raw ? "ledgers" : "reports", output,
                 watch->seeks_leaks ? "leaks" : "detail", output);
}

static bool receive(int channel, int *message)
{
    return read(channel, message, sizeof *message) == sizeof *message;
}

static void unlock(struct watch *watch)
{
    unlinkat(watch->sweep.ledgers.folder, watch->lock_name, 0);
    close(watch->lock);
    close(watch->folder_lock);
}

static int pause_ms(const struct watch *watch, int most_ms)
{
    return observer_pause_ms(&watch->observer, periodic_pause_ms(&watch->periodic, most_ms));
}

static int supervise(struct watch *watch)
{
    struct pollfd channel = {.fd = watch->channel, .events = POLLIN};

    /* With no word at all, `nmt run` was killed, perhaps just after it had started the program. */
    if (receive(watch->channel, &watch->program) && watch->program == 0) {
        unlock(watch);
        return EXIT_SUCCESS;
    }
    if (!selection_is_all(&watch->supervisor->selection)) {
        watch->chosen =
            summing_open(&(struct summing_plan){.selection = watch->supervisor->selection});
        watch->sweep.chosen = &watch->chosen;
    }
    if (!watch->supervisor->is_quiet && !watch->sweep.is_raw)
        observer_start(&watch->observer, &watch->sweep);
    for (int pause = MIN_PAUSE_MS; poll(&channel, 1, pause_ms(watch, pause)) <= 0;) {
        if (sweep_finished(watch))
            pause = MIN_PAUSE_MS;
        else if (pause < MAX_PAUSE_MS)
            pause *= 2;
        if (periodic_pause_ms(&watch->periodic, 1) == 0)
            report_running(watch);
        observer_look(&watch->observer);
    }

    /* If `nmt run` was killed, the program may live on, and the user expects no more output. */
    bool is_awaited = watch->has_status = receive(watch->channel, &watch->status);

    for (int step = 0; step < SETTLE_STEPS && !is_settled(&watch->sweep); step++)
        poll(NULL, 0, SETTLE_STEP_MS);
    unlock(watch);
    /* Not sooner: until now the terminal was the program's. */
    if (is_awaited)
        progress_allow(getpgid(getppid()));
    progress_begin();

    bool any_is_left = sweep_all(watch);

    progress_end();
    if (watch->sweep.ledgers.was_removed)
        sum_output_folder(&watch->sweep);
    collector_prune(&watch->sweep.ledgers);

    int status = is_awaited ? print_sum(watch) : 0;

    if (is_awaited)
        print_outcome(watch);
    if (!any_is_left)
        periodic_finish(&watch->periodic);
    /* Even if none is left: a daemon that has just been forked may have no ledger yet. */
    if (watch->periodic.interval_ns != 0)
        leave_watcher(watch);
    return status | (watch->sweep.unwritten == 0 ? 0 : SUPERVISOR_UNWRITTEN);
}

/* Until it is locked the file looks stale, so it may be pruned under us. */
static bool lock(struct watch *watch, struct error *error)
{
    const struct ledgers *ledgers = &watch->sweep.ledgers;
    struct flock claim = watched_lock(watch->sweep.run + WATCHED_SUPERVISOR, F_RDLCK);
    struct stat status;

    /* Where a folder takes no locks, the file alone serves. */
    watch->folder_lock = openat(ledgers->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fcntl(watch->folder_lock, F_OFD_SETLK, &claim);
    file_names_format_supervisor(watch->lock_name, watch->sweep.run);
    for (;;) {
        watch->lock = openat(ledgers->folder, watch->lock_name,
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (watch->lock < 0 || flock(watch->lock, LOCK_EX) != 0 || fchmod(watch->lock, 0644) != 0 ||
            fstat(watch->lock, &status) != 0)
            return fail(error, "cannot write to the ledger folder %s: %s", ledgers->path,
                        strerror(errno));
        if (status.st_nlink > 0)
            return true;
        close(watch->lock);
    }
}

static _Noreturn void become_supervisor(struct watch *watch)
{
    static char buffer[BUFSIZ];

    /* The rest stay blocked: what ends the program must not end us. */
    signals_prepare();
    prctl(PR_SET_NAME, "nmt supervisor");
    child_close_inherited();
    collector_raise_limits();
    setvbuf(stderr, buffer, _IOLBF, sizeof buffer);
    _exit(supervise(watch));
}

static bool fork_supervisor(struct supervisor *supervisor, struct watch *watch, struct error *error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0 || (supervisor->pid = fork()) < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        unlock(watch);
        return false;
    }
    if (supervisor->pid == 0) {
        close(ends[1]);
        watch->channel = ends[0];
        become_supervisor(watch);
    }
    /* SIGKILL of the program's group should leave it to write the last report. */
    if (watch->periodic.interval_ns != 0)
        setpgid(supervisor->pid, 0);
    close(ends[0]);
    close(watch->lock);
    close(watch->folder_lock);
    supervisor->channel = ends[1];
    return true;
}

bool supervisor_start(struct supervisor *supervisor, const struct settings *settings,
                      const char *shown_output, struct error *error)
{
    supervisor->run = clock_ns(CLOCK_REALTIME);

    struct watch watch = {
        .sweep = {.output = {settings->output, -1},
                  .run = supervisor->run,
                  .is_raw = settings->at_exit == SETTINGS_RAW,
                  .is_supervisor = true},
        .shown_output = shown_output,
        .is_off = settings->level == SETTINGS_OFF,
        .supervisor = supervisor,
        .seeks_leaks = settings->at_exit == SETTINGS_LEAKS,
    };

    if (!ledgers_open(&watch.sweep.ledgers, settings->ledger_dir, error))
        return false;
    periodic_start(&watch.periodic, &watch.sweep, settings);
    if (settings->interval_ns != 0) {
        struct flock claim = watched_lock(supervisor->run, F_RDLCK);

        /* Where this fails, so does the library's attempt, and it says so. */
        fcntl(watch.sweep.ledgers.folder, F_OFD_SETLK, &claim);
    }

    bool is_started = lock(&watch, error) && fork_supervisor(supervisor, &watch, error);

    ledgers_close(&watch.sweep.ledgers);
    return is_started;
}

/* A supervisor that has died is noticed by its status. */
static void send_message(const struct supervisor *supervisor, int message)
{
    ssize_t written = write(supervisor->channel, &message, sizeof message);

    (void)written;
}

void supervisor_follow(const struct supervisor *supervisor, pid_t program)
{
    send_message(supervisor, program);
}

void supervisor_finish(const struct supervisor *supervisor, int status)
{
    send_message(supervisor, status);
    close(supervisor->channel);
}

void supervisor_cancel(const struct supervisor *supervisor)
{
    send_message(supervisor, 0);
    close(supervisor->channel);
}
