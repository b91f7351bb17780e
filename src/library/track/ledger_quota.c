#include "track/ledger_quota.h"

#include "format/file_names.h"
#include "sys/entries.h"
#include "sys/sys.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <time.h>

enum {
    /* A process takes this fraction of the room without a lock or another look. A sixteenth of the
     * quota is kept back to cover that. In a small file system it comes to nothing. */
    CREDIT_SHARE = 8192,
    PATIENCE_MS = 2000,
    LONGEST_PAUSE_MS = 32,
    STAT_BLOCK = 512,
};

static const char shared_folder[] = FILE_NAMES_DEFAULT_LEDGER_DIR;

static struct {
    bool applies;
    dev_t device;
    _Atomic uint64_t permitted;    /* the size up to which the ledger need not ask */
    _Atomic int64_t refused_until; /* in seconds; asking may cost a look at every ledger */
    _Atomic bool is_lock_stuck;
} quota;

static uint64_t less(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static int64_t now_seconds(void)
{
    struct timespec now = {0};

    sys_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static int open_folder(void)
{
    return sys_open(AT_FDCWD, shared_folder, O_RDONLY | O_DIRECTORY, 0);
}

/* Of all our files, whole or partial. UINT64_MAX if they cannot be listed. */
static NOINLINE uint64_t sum_storage(void)
{
    alignas(struct dirent64) char buffer[640] = ""; /* on the host's stack */
    int folder = open_folder();
    struct entries entries = {folder, buffer, .capacity = sizeof buffer};
    struct stat status;
    uint64_t sum = 0;

    for (const char *name; (name = entries_next(&entries)) != NULL;) {
        if (strncmp(name, "nmt-", 4) == 0 && sys_stat(folder, name, &status, AT_SYMLINK_NOFOLLOW))
            sum += (uint64_t)status.st_blocks * STAT_BLOCK;
    }
    if (folder >= 0)
        sys_close(folder);
    return entries.size < 0 ? UINT64_MAX : sum;
}

struct space {
    uint64_t budget; /* for all ledgers */
    uint64_t used;   /* by anyone */
    uint64_t spare;
};

/* All 0 if the path now leads elsewhere. */
static NOINLINE struct space find_space(void)
{
    struct statfs system = {0};
    struct stat status;

    if (!sys_stat(AT_FDCWD, shared_folder, &status, 0) || status.st_dev != quota.device ||
        sys_call(SYS_statfs, shared_folder, &system) != 0)
        return (struct space){0};

    uint64_t block = (uint64_t)system.f_bsize;
    uint64_t size = system.f_blocks * block;

    return (struct space){.budget = size / 4 - size / 4 / 16,
                          .used = size - system.f_bfree * block,
                          .spare = less(system.f_bavail * block, size / 16)};
}

static uint64_t room_in(struct space space, uint64_t enough)
{
    uint64_t room = less(space.budget, space.used);

    /* The file system's own figure costs nothing, but includes the host's files. */
    if (room < enough && room < space.spare) {
        uint64_t sum = sum_storage();

        room = sum < space.used ? less(space.budget, sum) : room;
    }
    return room < space.spare ? room : space.spare;
}

uint64_t ledger_quota_room(uint64_t enough)
{
    return quota.applies ? room_in(find_space(), enough) : UINT64_MAX;
}

uint64_t ledger_quota_shared_size(int folder)
{
    struct stat own, shared;
    struct statfs system = {0};

    if (sys_stat(folder, "", &own, 0) && sys_stat(AT_FDCWD, shared_folder, &shared, 0) &&
        sys_is_same_file(&own, &shared))
        sys_call(SYS_fstatfs, folder, &system);
    return system.f_blocks * (uint64_t)system.f_bsize;
}

bool ledger_quota_start(int folder)
{
    struct stat status = {0};

    quota.applies = ledger_quota_shared_size(folder) != 0 && sys_stat(folder, "", &status, 0);
    quota.device = status.st_dev;
    store_relaxed(&quota.permitted, quota.applies ? 0 : UINT64_MAX);
    store_relaxed(&quota.refused_until, 0);
    return quota.applies;
}

/* The holder may be stopped, or a stranger. Without the lock the measure still holds, except
 * against those who grow in the same instant. */
static void take_lock(int folder)
{
    unsigned waited = 0;

    for (unsigned pause = 1; sys_call(SYS_flock, folder, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;) {
        if (waited >= PATIENCE_MS || load_relaxed(&quota.is_lock_stuck)) {
            store_relaxed(&quota.is_lock_stuck, true);
            return;
        }
        sys_sleep_ms(pause);
        waited += pause;
        pause = pause < LONGEST_PAUSE_MS ? 2 * pause : pause;
    }
    store_relaxed(&quota.is_lock_stuck, false);
}

/* No ledger grows past twice the room that it leaves, so later processes find some too. */
static uint64_t room_needed(uint64_t size, uint64_t end)
{
    return end - size + end / 2;
}

static bool grow_in_turn(uint64_t size, uint64_t end, bool (*grow)(uint64_t size, uint64_t end))
{
    uint64_t mask = sys_signal_mask(SIG_SETMASK, UINT64_MAX);
    int folder = open_folder();

    take_lock(folder);

    uint64_t needed = room_needed(size, end);
    bool has_grown = ledger_quota_room(needed) >= needed && grow(size, end);

    if (folder >= 0) {
        /* Another thread may have forked, and closing would then not be enough. */
        sys_call(SYS_flock, folder, LOCK_UN);
        sys_close(folder);
    }
    sys_signal_mask(SIG_SETMASK, mask);
    return has_grown;
}

bool ledger_quota_grow(uint64_t size, uint64_t end, bool (*grow)(uint64_t size, uint64_t end))
{
    if (end <= load_relaxed(&quota.permitted))
        return grow(size, end);
    if (now_seconds() < load_relaxed(&quota.refused_until))
        return false;

    struct space space = find_space();
    uint64_t plenty = (end - size) * CREDIT_SHARE + room_needed(size, end);
    uint64_t room = space.budget < plenty ? 0 : room_in(space, plenty);

    if (room >= plenty) {
        store_relaxed(&quota.permitted, size + room / CREDIT_SHARE);
        return grow(size, end);
    }
    if (space.spare != 0 && grow_in_turn(size, end, grow))
        return true;
    store_relaxed(&quota.refused_until, now_seconds() + 2);
    return false;
}
