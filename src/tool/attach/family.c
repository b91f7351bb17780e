#include "attach/family.h"

#include "attach/leftovers.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/complain.h"
#include "base/printable.h"
#include "base/signals.h"
#include "collect/watcher.h"
#include "format/watched.h"
#include "proc/procfs.h"
#include "targets/folder.h"
#include "targets/process.h"
#include "targets/running.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORT_PATIENCE_MS = 60000, PAUSE_MS = 5 };

struct family {
    int pid;
    uint64_t run;
    bool is_whole; /* it also has those of the run that are no descendants, such as daemons */
    struct ledgers ledgers;
    struct {
        int *items;
        size_t count, capacity;
    } met;
    size_t detached;
    bool has_failed;
    uint64_t pause_ns; /* of the first */
};

static const char *make_absolute(const char *path, char absolute[PATH_MAX])
{
    char here[PATH_MAX];

    if (path[0] == '/' || getcwd(here, sizeof here) == NULL ||
        snprintf(absolute, PATH_MAX, "%s/%s", here, path) >= PATH_MAX)
        return path;
    return absolute;
}

/* The child keeps only that descriptor, and the standard ones from `first_standard` on, so that
 * nobody waits for it to close a pipe. */
static pid_t fork_apart(int kept, int first_standard)
{
    pid_t child = fflush(NULL) == 0 ? fork() : -1;

    if (child != 0)
        return child;
    setsid();
    for (int descriptor = 0; descriptor < first_standard; descriptor++)
        dup2(open("/dev/null", O_RDWR), descriptor);
    procfs_close_others(kept);
    return 0;
}

static bool leave_watcher(int pid, const struct attach_request *request, struct error *error)
{
    const struct settings *settings = &request->settings;
    char *folder = attach_path_into(pid, settings->ledger_dir);
    struct sweep sweep = {.output = {settings->output, -1},
                          .run = request->run,
                          .is_raw = settings->at_exit == SETTINGS_RAW};
    struct flock claim = watched_lock(request->run + WATCHED_WATCHER, F_RDLCK);
    struct periodic periodic;
    pid_t child = -1;

    if (ledgers_open(&sweep.ledgers, folder, error)) {
        fcntl(sweep.ledgers.folder, F_OFD_SETLK, &claim);
        if ((child = fork_apart(sweep.ledgers.folder, STDERR_FILENO + 1)) < 0)
            error_set(error, "cannot fork: %s", strerror(errno));
    }
    if (child == 0 && chdir("/") == 0) {
        periodic_start(&periodic, &sweep, settings);
        watch_run(&periodic);
    }
    if (child == 0)
        _exit(EXIT_SUCCESS);
    sweep_close(&sweep);
    free(folder);
    return child > 0;
}

/* 0 if it has no ledger. */
static uint64_t run_of(int pid, uint32_t *flags)
{
    struct process process = process_open(pid);
    struct ledger_header header =
        ledgers_header_of(&(struct ledgers_file){.descriptor = process.ledger});

    process_close(&process);
    *flags = header.flags;
    return header.run;
}

/* The caller frees the items. */
static struct running list_members(struct family *family)
{
    struct running all = running_list();
    struct running_process *member;
    int pid = 0;

    if (family->is_whole)
        ledgers_scan(&family->ledgers);
    for (size_t i = 0; family->is_whole && i < family->ledgers.count; i++) {
        if (family->ledgers.names[i].run == family->run &&
            procfs_find(&family->ledgers.names[i], &pid) == PROCFS_PRESENT &&
            (member = running_find(&all, pid)) != NULL)
            member->is_marked = true;
    }
    if ((member = running_find(&all, family->pid)) != NULL)
        member->is_marked = true;
    running_mark_descendants(&all);
    return all;
}

/* Such as a server's workers. Our own child is the watcher. */
static void tell_of_untracked(int pid)
{
    struct running all = list_members(&(struct family){.pid = pid});
    size_t count = 0;

    for (const struct running_process *now = all.items; now < all.items + all.count; now++)
        count += now->is_marked && now->parent != getpid() && !attach_is_tracked(now->pid);
    if (count > 0)
        printable_line(stdout,
                       "Its running descendants (%zu) are not tracked; attach to each, or watch "
                       "them all with `nmt why %d --attach`.",
                       count, pid);
    free(all.items);
}

bool family_attach(int pid, struct attach_request request)
{
    char output[PATH_MAX], ledger_dir[PATH_MAX];
    const char *shown = request.settings.output;
    struct error error;
    uint64_t pause_ns;
    bool is_new = access(shown, F_OK) != 0;
    int folder = folder_make(shown, "output folder", &error);

    if (folder < 0) {
        complain("%s; choose another with -o", error.message);
        return false;
    }
    close(folder);
    request.run = clock_ns(CLOCK_REALTIME);
    request.settings.output = make_absolute(shown, output);
    request.settings.ledger_dir = make_absolute(request.settings.ledger_dir, ledger_dir);

    /* Now, since a process that has ended no longer says which root it has. */
    char *ledgers = attach_path_into(pid, request.settings.ledger_dir);

    if (!attach_start(pid, &request, &pause_ns, &error)) {
        complain("%s", error.message);
        leftovers_remove_all(ledgers, request.run);
        free(ledgers);
        if (is_new)
            rmdir(shown);
        return false;
    }
    free(ledgers);
    if (!leave_watcher(pid, &request, &error))
        complain("only `nmt detach` will write a report: %s", error.message);
    printable_line(stdout, "Process %d is tracked from now on; it was paused for %.1f ms.", pid,
                   (double)pause_ns / NS_PER_MS);
    printable_line(stdout, "  nmt why %d       says what grows", pid);
    printable_line(stdout, "  nmt detach %d    writes a last report to %s, and stops", pid, shown);
    tell_of_untracked(pid);
    return true;
}

static bool meets_first(struct family *family, int pid)
{
    for (size_t i = 0; i < family->met.count; i++) {
        if (family->met.items[i] == pid)
            return false;
    }
    ARRAY_PUSH(&family->met, pid);
    return true;
}

/* A child that has just been forked has no ledger yet. */
static void detach_member(struct family *family, int pid, bool is_named)
{
    uint32_t flags;
    uint64_t run = run_of(pid, &flags), pause_ns = 0;
    struct error error;

    if (!is_named && run != 0 && run != family->run)
        return;

    enum attach_outcome outcome = attach_stop(pid, &pause_ns, &error);
    /* A child may have ended or called exec meanwhile. */
    bool is_failure = outcome < ATTACH_STOPPED &&
                      (is_named || (outcome == ATTACH_FAILED && run_of(pid, &flags) != 0));

    if (is_failure || outcome == ATTACH_KEEPS_MEMORY)
        complain("%s", error.message);
    if (outcome >= ATTACH_STOPPED && family->detached++ == 0)
        family->pause_ns = pause_ns;
    family->has_failed |= is_failure;
}

/* Those that are still attached may fork more, so it goes on until a pass finds none. */
static void detach_members(struct family *family)
{
    for (size_t before = SIZE_MAX; before != family->detached;) {
        struct running all = list_members(family);

        before = family->detached;
        for (const struct running_process *now = all.items; now < all.items + all.count; now++) {
            if (now->is_marked && meets_first(family, now->pid))
                detach_member(family, now->pid, false);
        }
        free(all.items);
    }
}

static bool next_ended(struct sweep *sweep, size_t *cursor, struct ledgers_file *file)
{
    while (sweep_next(sweep, cursor, file)) {
        if (file->status >= LEDGERS_EXITED)
            return true;
        ledgers_close_file(file);
    }
    return false;
}

static bool has_unreported(struct sweep *sweep)
{
    struct ledgers_file file;

    ledgers_scan(&sweep->ledgers);
    if (!next_ended(sweep, &(size_t){0}, &file))
        return false;
    ledgers_close_file(&file);
    return true;
}

/* Leaves the reports to the watcher, if there is one, and writes those that it does not. */
static bool report(struct sweep *sweep)
{
    struct ledgers_file file;

    for (int waited = 0; waited < REPORT_PATIENCE_MS && has_unreported(sweep) &&
                         ledgers_is_claimed(&sweep->ledgers, sweep->run + WATCHED_WATCHER);
         waited += PAUSE_MS)
        poll(NULL, 0, PAUSE_MS);
    for (size_t cursor = 0; next_ended(sweep, &cursor, &file);)
        sweep_add(sweep, &file, 0);
    sweep_flush(sweep);
    return sweep->unwritten + sweep->damaged == 0;
}

/* Another user's process could have put any path in its ledger. */
static void tell_of_reports(struct family *family, const struct process *process)
{
    struct error ignored;
    struct profile *last = process_load(process, NULL, &ignored);
    const char *word = last != NULL ? last->processes[0].output : NULL;
    struct stat ledger;
    bool is_ours =
        word != NULL && fstat(process->ledger, &ledger) == 0 && ledger.st_uid == geteuid();
    struct sweep sweep = {
        family->ledgers, {is_ours ? word : settings_defaults.output, -1}, .run = family->run};

    if (report(&sweep) && word != NULL)
        printable_line(stdout, "  nmt detail %s    reads the last report",
                       sweep.taken > 0 ? sweep.output.path : word);
    family->has_failed |= sweep.unwritten + sweep.damaged > 0;
    sweep_close(&sweep);
    profile_free(last);
}

bool family_detach(int pid)
{
    struct process process = process_open(pid);
    struct family family = {pid, .ledgers.folder = -1};
    struct ledger_name name;
    struct error error;
    uint32_t flags;
    char *folder = process_find_folder(pid, &name, &error);
    bool has_ledgers = folder != NULL && ledgers_open(&family.ledgers, folder, &error);

    family.run = run_of(pid, &flags);
    family.is_whole = has_ledgers && !(flags & LEDGER_FORKED);
    if (has_ledgers && process.ledger >= 0)
        ledgers_hold(&family.ledgers, &name, process.ledger);
    meets_first(&family, pid);
    detach_member(&family, pid, true);
    if (family.detached > 0) {
        detach_members(&family);
        printf("Process %d", pid);
        if (family.detached > 1)
            printf(" and %zu more are", family.detached - 1);
        printf("%s no longer tracked; it was paused for %.1f ms.\n",
               family.detached > 1 ? "" : " is", (double)family.pause_ns / NS_PER_MS);
    }
    if (family.detached > 0 && family.is_whole && !family.has_failed)
        leftovers_remove_companions(&family.ledgers, family.run);
    if (family.detached > 0 && has_ledgers)
        tell_of_reports(&family, &process);
    else
        ledgers_close(&family.ledgers);
    process_close(&process);
    free(family.met.items);
    free(folder);
    return !family.has_failed;
}

/* Runs apart from nmt, and so outlives a Ctrl-C. */
static _Noreturn void guard(struct family *family, const char *ledger_dir, int signal)
{
    char *folder = attach_path_into(family->pid, ledger_dir), byte;
    struct error ignored;

    signals_block_stops();
    signals_prepare();
    while (read(signal, &byte, sizeof byte) < 0 && errno == EINTR)
        continue;
    family->is_whole = ledgers_open(&family->ledgers, folder, &ignored);
    detach_members(family);
    if (family->is_whole)
        leftovers_remove_all(procfs_path(PROCFS_SELF, "fd/%d/.", family->ledgers.folder).text,
                             family->run);
    _exit(EXIT_SUCCESS);
}

static bool visit_member(const struct family *family, int pid, const struct attach_request *request)
{
    struct error error;

    if (attach_is_tracked(pid) || attach_start(pid, request, &(uint64_t){0}, &error))
        return true;
    if (pid == family->pid)
        complain("%s", error.message);
    else if (procfs_identify(pid, &(struct ledger_name){0}) != PROCFS_GONE)
        complain("a descendant is left out: %s", error.message);
    return false;
}

bool family_begin_visit(struct family_visit *visit, int pid, struct attach_request request)
{
    char output[PATH_MAX], ledger_dir[PATH_MAX];
    struct family family = {pid, .run = request.run = clock_ns(CLOCK_REALTIME)};
    int ends[2] = {-1, -1};

    request.settings.output = make_absolute(request.settings.output, output);
    request.settings.ledger_dir = make_absolute(request.settings.ledger_dir, ledger_dir);
    visit->guardian = pipe2(ends, O_CLOEXEC) == 0 ? fork_apart(ends[0], STDERR_FILENO) : -1;
    if (visit->guardian == 0)
        guard(&family, request.settings.ledger_dir, ends[0]);
    close(ends[0]);
    visit->signal = ends[1];
    if (visit->guardian < 0)
        complain("cannot fork: %s", strerror(errno));
    if (visit->guardian < 0 || !visit_member(&family, pid, &request))
        return false;

    struct running all = list_members(&family);

    for (const struct running_process *now = all.items; now < all.items + all.count; now++) {
        if (now->is_marked && now->pid != pid && now->pid != visit->guardian)
            visit_member(&family, now->pid, &request);
    }
    free(all.items);
    return true;
}

void family_end_visit(const struct family_visit *visit)
{
    close(visit->signal);
    if (visit->guardian > 0)
        waitpid(visit->guardian, NULL, 0);
}
