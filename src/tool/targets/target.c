#include "targets/target.h"

#include "base/memory.h"
#include "files/load.h"
#include "format/decimal.h"
#include "proc/mapped.h"
#include "proc/procfs.h"
#include "targets/folder.h"
#include "targets/ledgers.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The process that a user asked for. */
struct wanted {
    int pid;
    bool exists;
    struct ledger_name identity;
    int maps_errno; /* why its memory map led to no ledger */
};

static struct profile *load_mapped(int descriptor, int pid, struct error *error)
{
    char *name = memory_format("the ledger of process %d", pid);
    struct profile *profile = NULL;
    struct stat stat;

    if (fstat(descriptor, &stat) != 0)
        error_set(error, "cannot read %s: %s", name, strerror(errno));
    else if (ledgers_check_file(&stat, name, error))
        profile = load_descriptor(descriptor, name, LOAD_ALL, error);
    if (profile != NULL)
        profile_set_live_pid(profile, pid);
    free(name);
    close(descriptor);
    return profile;
}

static bool agree_where_known(uint64_t left, uint64_t right)
{
    return left == 0 || right == 0 || left == right;
}

static bool is_of_process(const struct ledger_name *name, const struct ledger_name *identity)
{
    return name->pid == identity->pid &&
           agree_where_known(name->start_ticks, identity->start_ticks) &&
           agree_where_known(name->pid_namespace, identity->pid_namespace);
}

/* The latest image of the latest process that fits; NULL if there is none. */
static const struct ledger_name *find_latest(const struct ledgers *ledgers,
                                             const struct ledger_name *identity)
{
    for (size_t i = ledgers->count; i-- > 0;) {
        if (is_of_process(&ledgers->names[i], identity))
            return &ledgers->names[i];
    }
    return NULL;
}

/* An id of our own namespace comes first. `nmt ps` shows a container's ended process by the id that
 * it had there, since it has no other. */
static const struct ledger_name *find_by_id(const struct ledgers *ledgers, int pid)
{
    struct ledger_name identity = {.pid = (uint32_t)pid, .pid_namespace = procfs_own_namespace()};
    const struct ledger_name *name = find_latest(ledgers, &identity);

    identity.pid_namespace = 0;
    return name != NULL ? name : find_latest(ledgers, &identity);
}

static void explain_absence(const struct ledgers *ledgers, const struct wanted *wanted,
                            struct error *error)
{
    const struct ledger_name *other = find_by_id(ledgers, wanted->pid);
    char name[FILE_NAMES_MAX];

    if (!wanted->exists) {
        error_set(error,
                  "there is no process %d, and no ledger of one in %s; a process that exited left "
                  "its report in its output folder",
                  wanted->pid, ledgers->path);
    } else if (wanted->maps_errno == ESTALE) {
        error_set(error, "the ledger of process %d has been deleted; only root can still read it",
                  wanted->pid);
    } else if (wanted->maps_errno != ENOENT) {
        error_set(error, "cannot look into process %d: %s; run nmt as its user or as root",
                  wanted->pid, strerror(wanted->maps_errno));
    } else if (other != NULL) {
        file_names_format_ledger(name, other);
        error_set(error, "process %d is not tracked; another process that had this id left %s/%s",
                  wanted->pid, ledgers->path, name);
    } else {
        error_set(error,
                  "process %d is not tracked; start it with `nmt run` or with libnmt.so "
                  "preloaded",
                  wanted->pid);
    }
}

static struct profile *load_by_name(const struct ledgers *ledgers, const struct wanted *wanted,
                                    struct error *error)
{
    const struct ledger_name *name =
        wanted->exists ? find_latest(ledgers, &wanted->identity) : find_by_id(ledgers, wanted->pid);
    struct profile *profile = NULL;
    struct ledgers_file file;

    if (name == NULL) {
        explain_absence(ledgers, wanted, error);
        return NULL;
    }
    if (!ledgers_open_file(ledgers, name, &file, error))
        return NULL;
    /* Without start times the name fits any process with this id. */
    if (wanted->exists && name->start_ticks == 0 && file.status >= LEDGERS_EXITED)
        explain_absence(ledgers, wanted, error);
    else
        profile = ledgers_load(ledgers, &file, error);
    ledgers_close_file(&file);
    return profile;
}

static struct profile *load_process(int pid, const char *ledger_dir, struct error *error)
{
    struct wanted wanted = {.pid = pid};
    struct ledgers ledgers;

    wanted.exists = procfs_identify(pid, &wanted.identity) != PROCFS_GONE;
    if (wanted.exists) {
        int descriptor = mapped_open_ledger(pid, &wanted.identity);

        if (descriptor >= 0)
            return load_mapped(descriptor, pid, error);
        wanted.maps_errno = errno;
    }
    if (!ledgers_open(&ledgers, ledgers_folder(ledger_dir), error))
        return NULL;

    struct profile *profile = load_by_name(&ledgers, &wanted, error);

    ledgers_close(&ledgers);
    return profile;
}

struct profile *target_load(const char *target, const char *ledger_dir, struct error *error)
{
    struct profile *profile = NULL;
    struct stat status;
    bool exists = stat(target, &status) == 0;
    uint64_t pid;

    if (*target == '\0' || target[strspn(target, "0123456789")] != '\0')
        return exists && S_ISDIR(status.st_mode) ? folder_load(target, error)
                                                 : load_path(target, LOAD_ALL, error);
    if (decimal_parse(target, &pid) == NULL || pid == 0 || pid > INT_MAX)
        error_set(error, "%s is not a process id", target);
    else
        profile = load_process((int)pid, ledger_dir, error);
    if (profile == NULL && exists)
        error_set(error, "%s; for the file or folder of that name, write ./%s", error->message,
                  target);
    return profile;
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

/* The kernel gives the path as the process sees it if that has mounts of its own, and as we do
 * otherwise. Ours comes first, since it outlasts the process. */
static char *find_folder(int pid, int descriptor, struct ledger_name *name, struct error *error)
{
    char *link = memory_format("/proc/self/fd/%d", descriptor);
    char target[PATH_MAX] = "";
    struct stat ledger;
    bool is_known =
        readlink(link, target, sizeof target - 1) > 0 && fstat(descriptor, &ledger) == 0;

    free(link);
    if (is_known && !ledgers_check_file(&ledger, target, error))
        return NULL;

    char *path = is_known && is_same_file(target, &ledger)
                     ? memory_format("%s", target)
                     : memory_format("/proc/%d/root%s", pid, target);

    if (is_known && is_same_file(path, &ledger) && file_names_parse_ledger(basename(path), name)) {
        *basename(path) = '\0';
        return path;
    }
    free(path);
    error_set(error, "the ledger of process %d has been deleted or moved out of reach", pid);
    return NULL;
}

char *target_find_running(int pid, struct ledger_name *name, struct error *error)
{
    struct wanted wanted = {.pid = pid, .exists = true};

    if (procfs_identify(pid, &wanted.identity) == PROCFS_GONE) {
        error_set(error, "there is no running process %d; `nmt ps` lists what is tracked", pid);
        return NULL;
    }

    int descriptor = mapped_open_ledger(pid, &wanted.identity);

    if (descriptor < 0) {
        wanted.maps_errno = errno;
        explain_absence(&(struct ledgers){0}, &wanted, error);
        return NULL;
    }

    char *folder = find_folder(pid, descriptor, name, error);

    close(descriptor);
    return folder;
}
