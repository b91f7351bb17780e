#include "collect/collector.h"

#include "base/clock.h"
#include "base/complain.h"
#include "base/memory.h"
#include "collect/sweep.h"
#include "format/watched.h"
#include "targets/folder.h"
#include "targets/prune.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* An exiting process waits for us. After this, latecomers are left to any exit that is to come. */
enum { TURN_NS = 500 * NS_PER_MS };

struct collector {
    struct sweep sweep;
    struct ledger_name own; /* the ledger that names the output folder */
    uint64_t end_ns;        /* on CLOCK_MONOTONIC */
};

/* The output folder is the ledger's word, which is taken only from a ledger of our own. */
static struct profile *load_own(const struct ledgers *ledgers, const struct ledgers_file *file,
                                struct error *error)
{
    if (file->stat.st_uid != geteuid()) {
        error_set(error,
                  "%s/%s belongs to user %u, who alone may collect it; `nmt detail` reads it",
                  ledgers->path, file->base_name, file->stat.st_uid);
        return NULL;
    }

    struct profile *profile = ledgers_load(ledgers, file, error);

    if (profile != NULL && profile->processes[0].output == NULL) {
        error_set(error, "%s/%s names no output folder; `nmt detail` reads it", ledgers->path,
                  file->base_name);
        profile_free(profile);
        return NULL;
    }
    return profile;
}

/* Returns whether any relative is still running. */
static bool add_finished_relatives(struct collector *collector)
{
    struct ledgers_file file;
    bool any_runs = false;

    for (size_t cursor = 0; sweep_next(&collector->sweep, &cursor, &file);) {
        bool is_own = process_name_is_same(file.name, collector->own) &&
                      file.name.exec_number == collector->own.exec_number;

        any_runs |= file.status == LEDGERS_RUNNING;
        if (!is_own && ledgers_has_ended(&file))
            sweep_add(&collector->sweep, &file, 0);
        else
            ledgers_close_file(&file);
    }
    return any_runs;
}

/* A worker leaves its ledger to us for as long as it finds its parent's unreported. */
static void add_latecomers(struct collector *collector)
{
    struct sweep *sweep = &collector->sweep;
    size_t taken_before;
    bool any_runs;

    do {
        taken_before = sweep->taken;
        ledgers_scan(&sweep->ledgers);
        any_runs = add_finished_relatives(collector);
        sweep_flush(sweep);
    } while (sweep->taken > taken_before && sweep->unwritten + sweep->damaged == 0 &&
             (!any_runs || clock_ns(CLOCK_MONOTONIC) < collector->end_ns));
}

static void sweep_run(struct collector *collector, struct ledgers_file *file,
                      struct profile *profile)
{
    struct sweep *sweep = &collector->sweep;
    struct error error;

    /* Its relatives may have the rights that we lack. */
    if ((sweep->output.folder = folder_make(sweep->output.path, "output folder", &error)) < 0) {
        profile_free(profile);
        sweep_give_up(sweep, file, &error);
        return;
    }
    /* Before our own ledger is removed, which shows that earlier images were replaced. */
    add_finished_relatives(collector);
    if (sweep->is_raw) {
        profile_free(profile);
        sweep_add(sweep, file, 0);
    } else {
        sweep_add_loaded(sweep, file, profile);
    }
    sweep_flush(sweep);
    if (sweep->unwritten == 0)
        add_latecomers(collector);
    if (sweep->unwritten > 1)
        complain("%zu reports could not be written to %s", sweep->unwritten, sweep->output.path);
}

/* Nobody looks for reports in a place that has been cleared away since the run. */
static bool has_parent(const char *path)
{
    char *copy = memory_format("%s", path);
    bool exists = access(dirname(copy), F_OK) == 0;

    free(copy);
    return exists;
}

static bool collect(const char *folder, const struct ledger_name *name, bool is_pruning)
{
    struct collector collector = {.sweep = {.output.folder = -1, .run = name->run},
                                  .own = *name,
                                  .end_ns = clock_ns(CLOCK_MONOTONIC) + TURN_NS};
    struct sweep *sweep = &collector.sweep;
    struct ledgers_file file = {.descriptor = -1};
    struct profile *profile = NULL;
    struct error error;

    if (ledgers_open(&sweep->ledgers, folder, &error) &&
        ledgers_open_file(&sweep->ledgers, name, &file, &error))
        profile = load_own(&sweep->ledgers, &file, &error);

    char *output = profile != NULL ? memory_format("%s", profile->processes[0].output) : NULL;
    bool is_wanted = output != NULL && (!is_pruning || has_parent(output));

    if (is_wanted) {
        struct flock claim = watched_lock(name->run + WATCHED_COLLECTOR, F_RDLCK);

        /* An exiting process has taken it for us. */
        if (is_pruning)
            fcntl(sweep->ledgers.folder, F_OFD_SETLK, &claim);
        sweep->output.path = output;
        sweep->is_raw = is_pruning && (profile->processes[0].flags & LEDGER_RAW) != 0;
        sweep_run(&collector, &file, profile);
    } else {
        if (!is_pruning)
            complain("no report was written: %s", error.message);
        profile_free(profile);
        ledgers_close_file(&file);
    }
    sweep_close(sweep);
    free(output);
    return (is_wanted || is_pruning) && sweep->unwritten == 0;
}

static void report_before_pruning(const struct ledgers *ledgers, const struct ledger_name *name)
{
    if (!collect(ledgers->path, name, true))
        complain("the oldest ledgers in %s are removed now, without their reports", ledgers->path);
}

void collector_prune(struct ledgers *ledgers)
{
    prune_ledgers(ledgers, report_before_pruning);
}

static bool prune_folder(const char *path)
{
    struct ledgers ledgers;
    struct error ignored;

    if (!ledgers_open(&ledgers, path, &ignored))
        return false;
    collector_prune(&ledgers);
    ledgers_close(&ledgers);
    return true;
}

bool collector_run(const char *path)
{
    const char *slash = strrchr(path, '/');
    struct ledger_name name;

    if (!file_names_parse_ledger(slash != NULL ? slash + 1 : path, &name)) {
        if (prune_folder(path))
            return true;
        complain("%s is not named as a ledger is; `nmt detail` reads any copy", path);
        return false;
    }

    char *copy = memory_format("%s", path);
    const char *folder = dirname(copy);
    bool is_done = collect(folder, &name, false);

    prune_folder(folder);
    free(copy);
    return is_done;
}

void collector_raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE};

    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        struct rlimit limit;

        if (getrlimit(resources[i], &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            setrlimit(resources[i], &limit);
        }
    }
}
