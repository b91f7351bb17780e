#include "targets/baselines.h"

#include "base/listing.h"
#include "base/memory.h"
#include "files/replace.h"
#include "files/snapshot.h"
#include "proc/procfs.h"
#include "profile/estimate.h"
#include "symbols/symbolize.h"
#include "targets/folder.h"
#include "targets/load.h"
#include "targets/process.h"
#include "targets/target.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WEEK_SECONDS = 7 * 24 * 60 * 60 };

/* Follows the name of the process's first ledger, and takes the user's id. */
#define SUFFIX ".%u.baseline"

static char *name_of(const struct profile *profile)
{
    struct ledger_name first = process_name_of(&profile->processes[0]);
    char ledger[FILE_NAMES_MAX];

    first.exec_number = 0;
    file_names_format_ledger(ledger, &first);
    return memory_format("%s" SUFFIX, ledger, geteuid());
}

bool baselines_same_image(const struct profile *one, const struct profile *other)
{
    return one->process_count == 1 && other->process_count == 1 &&
           process_name_same_image(one->processes, other->processes);
}

static bool store(const struct ledgers *ledgers, const struct profile *profile, struct error *error)
{
    char *name = name_of(profile);
    char *path = memory_format("%s/%s", ledgers->path, name);
    struct replacement file = {.name = path, .folder = ledgers->folder, .target = name};
    /* A draft's name begins as a baseline's does, so one that is left behind is pruned too. */
    bool is_stored =
        replace_begin(&file, name, S_IRUSR | S_IWUSR, error)
            ? replace_finish(&file, snapshot_write(profile, file.stream, path, error), error)
            : fail(error, "cannot keep a baseline in %s: %s; -o FILE puts it elsewhere",
                   ledgers->path, strerror(errno));

    free(path);
    free(name);
    return is_stored;
}

static bool remember(const struct profile *profile, const char *path, struct error *error)
{
    struct ledgers ledgers = {.path = path, .folder = folder_make(path, "ledger folder", error)};

    if (ledgers.folder < 0)
        return false;
    ledgers_scan(&ledgers);
    baselines_prune(&ledgers);

    bool is_stored = store(&ledgers, profile, error);

    ledgers_close(&ledgers);
    return is_stored;
}

static bool check(const struct profile *profile, const char *target, const char *path,
                  struct error *error)
{
    bool is_running = profile->process_count == 1 && profile->processes[0].state == PROFILE_RUNNING;

    if (path == NULL && (process_parse_id(target) == 0 || !is_running))
        return fail(error,
                    "%s is not the id of a running process, so its baseline cannot be remembered; "
                    "-o FILE writes one to a file",
                    target);
    if (profile->total.allocated.blocks == 0 && !is_running)
        return fail(error, "nothing was %s in %s, so it is of no use as a baseline",
                    estimate_rate_of(profile) != 0 ? "sampled" : "tracked", target);
    if (path != NULL && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
        return fail(error, "a snapshot is not text; redirect the output, or name a file");
    return true;
}

bool baselines_take(const char *target, const char *ledger_dir, const struct selection *selection,
                    const char *path, struct error *error)
{
    struct profile *profile =
        target_select(target, ledger_dir, &(struct summing_plan){*selection, SUMMING_PARTS}, error);
    bool is_taken = profile != NULL && check(profile, target, path, error);
    struct replacement file;

    if (is_taken) {
        symbolize_complete(profile);
        is_taken =
            path == NULL
                ? remember(profile, ledgers_folder(ledger_dir), error)
                : replace_open(&file, path, error) &&
                      replace_finish(&file, snapshot_write(profile, file.stream, file.name, error),
                                     error);
    }
    profile_free(profile);
    return is_taken;
}

/* Anyone may put a file in the folder, and so could make a gate pass. Root trusts only its own. */
static bool is_ours(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 && status->st_uid == geteuid();
}

static struct profile *load_named(const struct ledgers *ledgers, const char *name,
                                  struct error *error)
{
    int descriptor = openat(ledgers->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct profile *base = NULL;
    struct stat status;

    if (descriptor < 0 && errno == ENOENT) {
        error_set(error, "no baseline of this process is remembered in %s", ledgers->path);
        return NULL;
    }
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        error_set(error, "cannot read %s/%s: %s", ledgers->path, name, strerror(errno));
    else if (!is_ours(&status))
        error_set(error, "%s/%s is not a baseline that you took", ledgers->path, name);
    else
        base = load_descriptor(descriptor, name, LOAD_ALL, error);
    if (descriptor >= 0)
        close(descriptor);
    return base;
}

struct profile *baselines_load(const struct ledgers *ledgers, const struct profile *profile,
                               struct error *error)
{
    char *name = name_of(profile);
    struct profile *base = load_named(ledgers, name, error);

    free(name);
    if (base == NULL || baselines_same_image(base, profile))
        return base;
    error_set(error, "the remembered baseline is of a program that exec has since replaced");
    profile_free(base);
    return NULL;
}

static bool is_of_use(const struct ledgers *ledgers, const struct ledger_name *process,
                      const struct stat *status)
{
    int pid;

    for (size_t i = 0; i < ledgers->count; i++) {
        if (process_name_is_same(ledgers->names[i], *process))
            return true;
    }

    enum procfs_presence presence = procfs_find(process, &pid);

    return presence == PROCFS_PRESENT ||
           (presence == PROCFS_UNKNOWN && time(NULL) - status->st_mtime < WEEK_SECONDS);
}

static void prune_file(const struct ledgers *ledgers, const char *name, const char *ending)
{
    const char *end = strstr(name, ending);
    struct ledger_name process;
    struct stat status;

    if (end == NULL)
        return;

    char *ledger = memory_format("%.*s", (int)(end - name), name);

    if (file_names_parse_ledger(ledger, &process) &&
        fstatat(ledgers->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && is_ours(&status) &&
        !is_of_use(ledgers, &process, &status))
        unlinkat(ledgers->folder, name, 0);
    free(ledger);
}

void baselines_prune(const struct ledgers *ledgers)
{
    char *ending = memory_format(SUFFIX, geteuid());

    for (struct listing entry = listing_open(ledgers->folder, "."); listing_next(&entry);)
        prune_file(ledgers, entry.name, ending);
    free(ending);
}

struct profile *baselines_recall(const struct profile *target, const char *pid,
                                 const char *ledger_dir, struct error *error)
{
    struct profile *base = NULL;
    struct ledgers ledgers;

    if (ledgers_open(&ledgers, ledgers_folder(ledger_dir), error)) {
        base = baselines_load(&ledgers, target, error);
        baselines_prune(&ledgers);
        ledgers_close(&ledgers);
    }
    if (base == NULL)
        error_set(error, "%s; take one with `nmt baseline %s`", error->message, pid);
    return base;
}
