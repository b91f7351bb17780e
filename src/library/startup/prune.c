#include "startup/prune.h"

#include "format/watched.h"
#include "startup/folder.h"
#include "startup/run_identity.h"
#include "sys/sys.h"
#include "track/ledger_quota.h"

#include <sys/file.h>
#include <sys/statfs.h>

struct ended {
    struct ledger_name name;
    uint64_t seen_ns;
    uint64_t bytes;
};

struct pruning {
    int folder;
    const struct ledger_name *self;
    bool spares_unreported, has_spared;
    size_t count;
    struct ended kept[FILE_NAMES_KEPT_LEDGERS + 1]; /* newest first */
};

static void remove_ledger(struct pruning *pruning, const struct ledger_name *name)
{
    static char text[FILE_NAMES_MAX];

    if (folder_is_unreported(pruning->folder, name)) {
        if (folder_is_claimed(pruning->folder, name->run + WATCHED_COLLECTOR))
            return;
        pruning->has_spared = pruning->spares_unreported;
        if (pruning->has_spared)
            return;
    }
    file_names_format_ledger(text, name);
    sys_call(SYS_unlinkat, pruning->folder, text, 0);
}

/* Where a mapping keeps no lock, only nmt can tell whether a process out of our sight has ended. */
static bool may_run_unlocked(int fd)
{
    struct statfs system = {0};
    uint32_t state = LEDGER_RUNNING;

    sys_call(SYS_fstatfs, fd, &system);
    sys_call(SYS_pread64, fd, &state, sizeof state, offsetof(struct ledger_header, state));
    return !watched_mappings_keep_locks(system.f_type) && state != LEDGER_EXITED;
}

/* An unlocked ledger whose process exists is that of an image which exec replaced. */
static bool is_in_use(int fd, const struct ledger_name *name, const struct pruning *pruning)
{
    uint64_t start_ticks = 0;
    uint32_t parent;

    if (sys_call(SYS_flock, fd, LOCK_EX | LOCK_NB) != 0)
        return true;
    sys_call(SYS_flock, fd, LOCK_UN);
    if (name->pid_namespace != pruning->self->pid_namespace && may_run_unlocked(fd))
        return true;
    return (name->pid_namespace == pruning->self->pid_namespace &&
            run_identity_read_process(name->pid, &start_ticks, &parent) &&
            run_identity_is_same_start(name->start_ticks, start_ticks)) ||
           folder_is_supervised(pruning->folder, name->run);
}

static void keep(struct pruning *pruning, const struct ledger_name *name, const struct stat *status)
{
    uint64_t seen_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    size_t place = pruning->count++;

    for (; place > 0 && pruning->kept[place - 1].seen_ns < seen_ns; place--)
        pruning->kept[place] = pruning->kept[place - 1];
    pruning->kept[place] = (struct ended){*name, seen_ns, (uint64_t)status->st_blocks * 512};
    if (pruning->count > FILE_NAMES_KEPT_LEDGERS)
        remove_ledger(pruning, &pruning->kept[--pruning->count].name);
}

static void visit(const struct ledger_name *name, void *argument)
{
    static struct stat status;
    struct pruning *pruning = argument;
    int fd = folder_open_ledger(pruning->folder, name);

    if (fd < 0)
        return;
    /* The time of a ledger says when its process was last seen alive. By the time of its start, a
     * service that has just been killed after a month would be the first to go. */
    if (is_in_use(fd, name, pruning))
        sys_call(SYS_utimensat, fd, NULL, NULL, 0);
    else if (sys_stat(fd, "", &status, 0))
        keep(pruning, name, &status);
    sys_close(fd);
}

bool prune_own_ledgers(int folder, const struct ledger_name *self, bool spares_unreported)
{
    static struct pruning pruning;
    uint64_t most = file_names_kept_bytes(ledger_quota_shared_size(folder));
    uint64_t bytes = 0;

    pruning.folder = folder;
    pruning.self = self;
    pruning.spares_unreported = spares_unreported;
    pruning.has_spared = false;
    pruning.count = 0;
    folder_scan(folder, visit, &pruning);
    for (size_t i = 0; i < pruning.count; i++) {
        bytes += pruning.kept[i].bytes;
        if (i > 0 && bytes > most)
            remove_ledger(&pruning, &pruning.kept[i].name);
    }
    return !pruning.has_spared;
}
