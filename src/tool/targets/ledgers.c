#include "targets/ledgers.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"
#include "format/watched.h"
#include "proc/liveness.h"
#include "proc/procfs.h"
#include "targets/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct ledgers_hold {
    struct ledger_name name;
    int descriptor;
    UT_hash_handle hh;
};

const char *ledgers_folder(const char *setting)
{
    if (setting == NULL)
        setting = getenv("NMT_LEDGER_DIR");
    return setting != NULL && *setting != '\0' ? setting : FILE_NAMES_DEFAULT_LEDGER_DIR;
}

bool ledgers_open(struct ledgers *ledgers, const char *path, struct error *error)
{
    *ledgers = (struct ledgers){.path = path};
    ledgers->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (ledgers->folder < 0)
        return fail(error, "cannot open the ledger folder %s: %s", path, strerror(errno));
    ledgers_scan(ledgers);
    return true;
}

bool ledgers_open_if_any(struct ledgers *ledgers, const char *path, struct error *error)
{
    *ledgers = (struct ledgers){.path = path, .folder = -1};
    return (access(path, F_OK) != 0 && errno == ENOENT) || ledgers_open(ledgers, path, error);
}

bool ledgers_may_stay_open(int descriptor, int share)
{
    return descriptor < sysconf(_SC_OPEN_MAX) / share;
}

static struct ledgers_hold *find_hold(const struct ledgers *ledgers, const struct ledger_name *name)
{
    struct ledgers_hold *hold;

    HASH_FIND(hh, ledgers->holds, name, sizeof *name, hold);
    return hold;
}

void ledgers_hold(struct ledgers *ledgers, const struct ledger_name *name, int descriptor)
{
    int copy = find_hold(ledgers, name) == NULL ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;

    if (copy < 0)
        return;
    if (!ledgers_may_stay_open(copy, 4)) {
        close(copy);
        return;
    }

    struct ledgers_hold *hold = memory_allocate(1, sizeof *hold);

    hold->name = *name;
    hold->descriptor = copy;
    HASH_ADD(hh, ledgers->holds, name, sizeof *name, hold);
}

void ledgers_let_go(struct ledgers *ledgers, const struct ledger_name *name)
{
    struct ledgers_hold *hold = find_hold(ledgers, name);

    if (hold == NULL)
        return;
    HASH_DEL(ledgers->holds, hold); // NOLINT(clang-analyzer-unix.Malloc): uthash's idiom
    close(hold->descriptor);
    free(hold);
}

void ledgers_close(struct ledgers *ledgers)
{
    while (ledgers->holds != NULL)
        ledgers_let_go(ledgers, &ledgers->holds->name);
    if (ledgers->folder >= 0)
        close(ledgers->folder);
    free(ledgers->names);
}

/* The run comes last: a process that execs under a nested `nmt run` changes runs. */
static int compare_images(const void *left_name, const void *right_name)
{
    const struct ledger_name *left = left_name, *right = right_name;

    return ARRAY_ORDER_BY({left->start_ticks, right->start_ticks},
                          {left->pid_namespace, right->pid_namespace}, {left->pid, right->pid},
                          {left->exec_number, right->exec_number}, {left->run, right->run});
}

static bool exists(const struct ledgers *ledgers, const struct ledger_name *name)
{
    char base_name[FILE_NAMES_MAX];
    struct stat stat;

    file_names_format_ledger(base_name, name);
    return fstatat(ledgers->folder, base_name, &stat, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool is_listed(const struct ledgers *ledgers, size_t sorted, const struct ledger_name *name)
{
    return ARRAY_FIND(name, ledgers->names, sorted, compare_images) != NULL;
}

/* Of two files that appear during a scan, readdir may return the later alone. If a sweep then
 * removed it, the earlier image would seem to have had no successor. */
static void add_missed_images(struct ledgers *ledgers)
{
    size_t sorted = ledgers->count;

    for (size_t i = 0; i < sorted; i++) {
        struct ledger_name earlier = ledgers->names[i];

        while (earlier.exec_number-- > 0 && !is_listed(ledgers, sorted, &earlier) &&
               exists(ledgers, &earlier))
            ARRAY_APPEND(ledgers->names, ledgers->count, ledgers->capacity, earlier);
    }
}

static void add_deleted(struct ledgers *ledgers)
{
    size_t sorted = ledgers->count;

    for (const struct ledgers_hold *hold = ledgers->holds; hold != NULL; hold = hold->hh.next) {
        if (!is_listed(ledgers, sorted, &hold->name))
            ARRAY_APPEND(ledgers->names, ledgers->count, ledgers->capacity, hold->name);
    }
    if (ledgers->count > sorted)
        ARRAY_SORT(ledgers->names, ledgers->count, compare_images);
}

/* The library makes the folder again if it has been removed. */
static void reopen_if_removed(struct ledgers *ledgers)
{
    struct stat stat;

    if (fstat(ledgers->folder, &stat) != 0 || stat.st_nlink > 0)
        return;
    ledgers->was_removed = true;

    int folder = open(ledgers->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (folder >= 0) {
        close(ledgers->folder);
        ledgers->folder = folder;
    }
}

void ledgers_scan(struct ledgers *ledgers)
{
    reopen_if_removed(ledgers);
    ledgers->count = 0;
    for (struct listing entry = listing_open(ledgers->folder, "."); listing_next(&entry);) {
        struct ledger_name name;

        if (file_names_parse_ledger(entry.name, &name))
            ARRAY_APPEND(ledgers->names, ledgers->count, ledgers->capacity, name);
    }
    ARRAY_SORT(ledgers->names, ledgers->count, compare_images);
    add_deleted(ledgers);
    add_missed_images(ledgers);
    ARRAY_SORT(ledgers->names, ledgers->count, compare_images);
}

bool ledgers_check_file(const struct stat *stat, const char *name, struct error *error)
{
    if (!S_ISREG(stat->st_mode) || stat->st_nlink > 1)
        return fail(error, "%s is a link or a special file, so it is not taken for a ledger", name);
    if (geteuid() != 0 && stat->st_uid != geteuid())
        return fail(error, "%s belongs to user %u; run nmt as that user or as root", name,
                    stat->st_uid);
    return true;
}

static bool has_successor(const struct ledgers *ledgers, struct ledger_name name)
{
    name.exec_number++;
    return is_listed(ledgers, ledgers->count, &name) || exists(ledgers, &name);
}

struct ledger_header ledgers_header_of(const struct ledgers_file *file)
{
    struct ledger_header header;
    bool is_read = pread(file->descriptor, &header, sizeof header, 0) == sizeof header;

    /* The state is stored last, but a copy reads in any order. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (is_read && header.state == LEDGER_EXITED)
        is_read = pread(file->descriptor, &header, sizeof header, 0) == sizeof header;
    if (!is_read)
        memset(&header, 0, sizeof header);
    return header;
}

/* The process moves on while we look, so what it changes last is read first. */
static enum ledgers_status find_status(const struct ledgers *ledgers, struct ledgers_file *file)
{
    bool is_held = liveness_is_held(file->descriptor);
    enum procfs_presence presence = procfs_find(&file->name, &file->pid);
    struct ledger_header header = ledgers_header_of(file);
    uint32_t state = header.state;

    /* A child of a raw clone can hold its parent's lock. */
    is_held = is_held && presence != PROCFS_GONE;
    if (state == LEDGER_EXITED)
        return is_held && !(header.flags & LEDGER_DETACHED) ? LEDGERS_EXITING : LEDGERS_EXITED;
    if (has_successor(ledgers, file->name))
        return LEDGERS_REPLACED;
    if (is_held)
        return LEDGERS_RUNNING;
    if (presence == PROCFS_PRESENT || (state == LEDGER_EXECUTING && file->pid != 0))
        return LEDGERS_RELEASED;
    return state == LEDGER_EXECUTING ? LEDGERS_LOST_AT_EXEC : LEDGERS_KILLED;
}

void ledgers_renew(const struct ledgers *ledgers, struct ledgers_file *file)
{
    file->status = find_status(ledgers, file);

    /* After the status: another sweep may have removed this ledger, and then the successor that we
     * looked for. */
    if (fstat(file->descriptor, &file->stat) != 0)
        file->stat.st_nlink = 0;
}

static bool refuse(const struct ledgers *ledgers, struct ledgers_file *file, int cause,
                   struct error *error)
{
    error_set(error, "cannot open %s/%s: %s", ledgers->path, file->base_name,
              cause == ELOOP ? "it is a symbolic link, which is not taken for a ledger"
                             : strerror(cause));
    ledgers_close_file(file);
    errno = cause;
    return false;
}

bool ledgers_open_file(const struct ledgers *ledgers, const struct ledger_name *name,
                       struct ledgers_file *file, struct error *error)
{
    const struct ledgers_hold *hold = find_hold(ledgers, name);

    *file = (struct ledgers_file){.name = *name};
    file_names_format_ledger(file->base_name, name);
    file->descriptor = openat(ledgers->folder, file->base_name,
                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file->descriptor < 0 && errno == ENOENT && hold != NULL)
        file->descriptor = fcntl(hold->descriptor, F_DUPFD_CLOEXEC, 0);
    if (file->descriptor < 0 || fstat(file->descriptor, &file->stat) != 0)
        return refuse(ledgers, file, errno, error);
    if (!ledgers_check_file(&file->stat, file->base_name, error)) {
        ledgers_close_file(file);
        errno = EPERM;
        return false;
    }
    ledgers_renew(ledgers, file);
    return file->stat.st_nlink > 0 || hold != NULL || refuse(ledgers, file, ENOENT, error);
}

void ledgers_close_file(struct ledgers_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static void apply_status(struct profile *profile, const struct ledgers_file *file)
{
    struct profile_process *process = &profile->processes[0];

    if (file->status == LEDGERS_REPLACED)
        profile_mark_replaced(profile);
    else if (file->status == LEDGERS_RELEASED || file->status == LEDGERS_LOST_AT_EXEC)
        process->state = PROFILE_LOST_AT_EXEC;
    else if (file->status == LEDGERS_KILLED)
        process->state = PROFILE_ENDED;
    else if (file->pid != 0 &&
             (file->status != LEDGERS_EXITED || process->state == PROFILE_DETACHED))
        load_set_live_pid(profile, file->pid);
}

struct profile *ledgers_load(const struct ledgers *ledgers, const struct ledgers_file *file,
                             struct error *error)
{
    char *path = memory_format("%s/%s", ledgers->path, file->base_name);
    struct profile *profile = load_descriptor(file->descriptor, path, LOAD_ALL, error);

    if (profile != NULL && (load_format_of(file->descriptor) != LOAD_LEDGER ||
                            profile->processes[0].pid != file->name.pid ||
                            profile->processes[0].run != file->name.run)) {
        error_set(error, "%s is not the ledger of the process in its name", path);
        profile_free(profile);
        profile = NULL;
    }
    if (profile != NULL)
        apply_status(profile, file);
    free(path);
    return profile;
}

bool ledgers_is_claimed(const struct ledgers *ledgers, uint64_t byte)
{
    struct flock lock = watched_lock(byte, F_WRLCK);

    return fcntl(ledgers->folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool ledgers_has_ended(const struct ledgers_file *file)
{
    if (file->status != LEDGERS_EXITING)
        return file->status > LEDGERS_EXITING;

    struct ledger_header header = ledgers_header_of(file);

    return header.ended_ns != 0;
}

void ledgers_mark_exited(struct ledgers_file *file, int exit_status)
{
    int writable =
        open(procfs_path(PROCFS_SELF, "fd/%d", file->descriptor).text, O_RDWR | O_CLOEXEC);
    struct ledger_header header;

    if (writable < 0)
        return;
    if (pread(writable, &header, sizeof header, 0) == sizeof header) {
        header.state = LEDGER_EXITED;
        header.flags |= LEDGER_EXIT_UNSEEN;
        header.exit_status = exit_status;
        header.ended_ns = clock_ns(CLOCK_REALTIME);
        if (pwrite(writable, &header, sizeof header, 0) == sizeof header)
            file->status = LEDGERS_EXITED;
    }
    close(writable);
}

void ledgers_remove(const struct ledgers *ledgers, const struct ledgers_file *file)
{
    ledgers_set_aside(file);
    unlinkat(ledgers->folder, file->base_name, 0);
}

void ledgers_set_aside(const struct ledgers_file *file)
{
    fchmod(file->descriptor, S_IRUSR);
}

bool ledgers_is_set_aside(const struct ledgers_file *file)
{
    return (file->stat.st_mode & S_IWUSR) == 0;
}
