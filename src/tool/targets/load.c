#include "targets/load.h"

#include "base/clock.h"
#include "base/memory.h"
#include "files/ledger_reader.h"
#include "files/snapshot_format.h"
#include "files/snapshot_reader.h"
#include "proc/liveness.h"
#include "proc/procfs.h"
#include "proc/recovery.h"
#include "targets/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that ends within the magic is taken for what it begins like, to be called cut short. */
static enum load_format format_of_magic(uint64_t magic, size_t size)
{
    if (memcmp(&magic, &(uint64_t){LEDGER_MAGIC}, size) == 0)
        return LOAD_LEDGER;
    if (memcmp(&magic, &(uint64_t){SNAPSHOT_MAGIC}, size) == 0)
        return LOAD_SNAPSHOT;
    return LOAD_UNKNOWN;
}

enum load_format load_format_of(int descriptor)
{
    uint64_t magic;

    if (pread(descriptor, &magic, sizeof magic, 0) != sizeof magic)
        return LOAD_UNKNOWN;
    return format_of_magic(magic, sizeof magic);
}

void load_set_live_pid(struct profile *profile, int pid)
{
    for (size_t i = 0; i < profile->module_count; i++)
        profile->modules[i].pid = pid;
    if (profile->process_count != 1)
        return;
    struct profile_process *process = &profile->processes[0];

    if (process->state == PROFILE_RUNNING && process->rss_bytes == 0)
        process->rss_bytes = procfs_resident_bytes(pid, process->start_ticks);
}

static bool load_ledger(const struct input *input, enum load_extent extent, struct profile *profile)
{
    /* The lock before the header, or a process that exits in between would seem to be killed. */
    bool is_live = liveness_is_held(input->descriptor);
    struct ledger_context context = {is_live, clock_ns(CLOCK_REALTIME), perf_map_read};

    if (!ledger_reader_load(input, extent, &context, profile))
        return false;

    struct profile_process *process = &profile->processes[0];

    process->gauges[LEDGER_READ_UPTIME_NS] = is_live ? clock_ns(CLOCK_BOOTTIME) : 0;
    if (is_live && extent == LOAD_ALL && process->pid_namespace != 0 &&
        process->pid_namespace == procfs_own_namespace())
        load_set_live_pid(profile, (int)process->pid);
    return true;
}

static bool load_input(struct input *input, enum load_extent extent, struct profile *profile)
{
    struct stat status;
    uint64_t magic = 0;

    recovery_renew_once(input->descriptor);
    if (fstat(input->descriptor, &status) != 0)
        return input_unreadable(input);
    if (!S_ISREG(status.st_mode))
        return fail(input->error, "%s is not a regular file, as a ledger or a snapshot must be",
                    input->name);
    if (status.st_size == 0)
        return fail(input->error, "%s is empty, so it is not a ledger or a snapshot", input->name);
    input->size = (uint64_t)status.st_size;

    size_t size = input->size < sizeof magic ? input->size : sizeof magic;

    if (!input_read(input, &magic, size, 0))
        return false;
    switch (format_of_magic(magic, size)) {
    case LOAD_LEDGER:
        return load_ledger(input, extent, profile);
    case LOAD_SNAPSHOT:
        return snapshot_reader_load(input, extent, profile);
    default:
        return fail(input->error,
                    "%s is not a ledger or a snapshot; `nmt ps` lists what is tracked",
                    input->name);
    }
}

struct profile *load_descriptor(int descriptor, const char *name, enum load_extent extent,
                                struct error *error)
{
    struct input input = {.descriptor = descriptor, .name = name, .error = error};
    struct profile *profile = profile_create();

    if (load_input(&input, extent, profile))
        return profile;
    profile_free(profile);
    return NULL;
}

void load_date_ended(struct profile *profile, int descriptor)
{
    struct stat status;

    if (profile == NULL || load_format_of(descriptor) != LOAD_LEDGER ||
        fstat(descriptor, &status) != 0)
        return;

    struct profile_process *process = &profile->processes[0];
    uint64_t changed_ns = MAX(clock_from_timespec(status.st_mtim), process->started_ns);

    if (process->state != PROFILE_RUNNING)
        process->taken_ns = process->ended_ns != 0 ? process->ended_ns : changed_ns;
}

struct profile *load_path(const char *path, enum load_extent extent, struct error *error)
{
    return load_at(AT_FDCWD, path, 0, extent, error);
}

struct profile *load_at(int folder, const char *path, int flags, enum load_extent extent,
                        struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int descriptor = openat(folder, path, flags | O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (descriptor < 0) {
        error_set(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct profile *profile = load_descriptor(descriptor, path, extent, error);

    load_date_ended(profile, descriptor);
    close(descriptor);
    return profile;
}

struct profile *load_live(int descriptor, int pid, struct error *error)
{
    char *name = memory_format("the ledger of process %d", pid);
    struct profile *profile = load_descriptor(descriptor, name, LOAD_ALL, error);

    if (profile != NULL)
        load_set_live_pid(profile, pid);
    free(name);
    return profile;
}
