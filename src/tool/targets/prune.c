#include "targets/prune.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"
#include "format/decimal.h"
#include "format/watched.h"
#include "proc/procfs.h"
#include "targets/baselines.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum { STAT_BLOCK_BYTES = 512, DRAFT_SECONDS = 60 };

static bool has_supervisor_file(const struct ledgers *ledgers, uint64_t run, bool remove_if_not)
{
    char name[FILE_NAMES_MAX];

    file_names_format_supervisor(name, run);

    int descriptor =
        openat(ledgers->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (descriptor < 0)
        return false;

    bool is_locked = flock(descriptor, LOCK_SH | LOCK_NB) != 0;

    /* Under the lock, so that a supervisor that is just starting notices. */
    if (!is_locked && remove_if_not)
        unlinkat(ledgers->folder, name, 0);
    close(descriptor);
    return is_locked;
}

bool prune_is_supervised(const struct ledgers *ledgers, uint64_t run)
{
    return ledgers_is_claimed(ledgers, run + WATCHED_SUPERVISOR) ||
           has_supervisor_file(ledgers, run, false);
}

static void prune_supervisor(const struct ledgers *ledgers, const char *name)
{
    char expected[FILE_NAMES_MAX];
    uint64_t run;

    if (decimal_parse(name + strcspn(name, "0123456789"), &run) == NULL)
        return;
    file_names_format_supervisor(expected, run);
    if (strcmp(name, expected) == 0)
        has_supervisor_file(ledgers, run, true);
}

/* What a process leaves if it is killed while it writes its ledger's header. */
static void prune_draft(const struct ledgers *ledgers, const char *name)
{
    const char *suffix = strrchr(name, '.');
    struct ledger_name parsed;
    struct stat stat;

    if (suffix == NULL || strcmp(suffix, ".part") != 0)
        return;

    char *final = memory_format("%.*s", (int)(suffix - name), name);

    if (file_names_parse_ledger(final, &parsed) &&
        fstatat(ledgers->folder, name, &stat, AT_SYMLINK_NOFOLLOW) == 0 &&
        stat.st_mtime < time(NULL) - DRAFT_SECONDS)
        unlinkat(ledgers->folder, name, 0);
    free(final);
}

/* By owner, and then newest first. */
static int compare_ages(const void *left_file, const void *right_file)
{
    const struct ledgers_file *left = left_file, *right = right_file;

    return ARRAY_ORDER_BY(
        {left->stat.st_uid, right->stat.st_uid},
        {clock_from_timespec(right->stat.st_mtim), clock_from_timespec(left->stat.st_mtim)},
        {right->name.run, left->name.run});
}

/* Fills `dead` with closed files, and returns how many. */
static size_t find_dead(const struct ledgers *ledgers, struct ledgers_file *dead)
{
    size_t count = 0;

    for (size_t i = 0; i < ledgers->count; i++) {
        struct ledgers_file *file = &dead[count];
        struct error ignored;

        if (!ledgers_open_file(ledgers, &ledgers->names[i], file, &ignored))
            continue;
        if (file->status < LEDGERS_EXITED)
            futimens(file->descriptor, NULL);
        else if (ledgers_is_set_aside(file) || !prune_is_supervised(ledgers, file->name.run))
            count++;
        ledgers_close_file(file);
    }
    return count;
}

static uint64_t kept_bytes(const struct ledgers *ledgers)
{
    struct stat folder;
    struct statvfs system;
    bool is_shared = fstat(ledgers->folder, &folder) == 0 &&
                     procfs_leads_to(FILE_NAMES_DEFAULT_LEDGER_DIR, &folder) &&
                     fstatvfs(ledgers->folder, &system) == 0;

    return file_names_kept_bytes(is_shared ? system.f_blocks * system.f_frsize : 0);
}

/* As of now: a collector may have been at work since the scan. */
static bool is_unreported(const struct ledgers *ledgers, struct ledgers_file *file)
{
    return fstatat(ledgers->folder, file->base_name, &file->stat, AT_SYMLINK_NOFOLLOW) == 0 &&
           !ledgers_is_set_aside(file);
}

static bool is_among(uint64_t run, const uint64_t *runs, size_t count)
{
    while (count > 0 && runs[count - 1] != run)
        count--;
    return count > 0;
}

/* A run whose reports cannot be written gets one try, however many of its ledgers must go. */
static void remove_all(const struct ledgers *ledgers, struct ledgers_file *files, size_t count,
                       prune_reporter *report)
{
    uint64_t *failed = memory_allocate(count, sizeof *failed);
    size_t failures = 0;

    for (struct ledgers_file *file = files; file < files + count; file++) {
        uint64_t run = file->name.run;
        bool needs_report = is_unreported(ledgers, file);

        if (needs_report && (file->stat.st_uid != geteuid() ||
                             ledgers_is_claimed(ledgers, run + WATCHED_COLLECTOR)))
            continue;
        if (needs_report && !is_among(run, failed, failures)) {
            report(ledgers, &file->name);
            if (is_unreported(ledgers, file))
                failed[failures++] = run;
        }
        unlinkat(ledgers->folder, file->base_name, 0);
    }
    free(failed);
}

void prune_ledgers(struct ledgers *ledgers, prune_reporter *report)
{
    for (struct listing entry = listing_open(ledgers->folder, "."); listing_next(&entry);) {
        prune_supervisor(ledgers, entry.name);
        prune_draft(ledgers, entry.name);
    }
    ledgers_scan(ledgers);

    struct ledgers_file *dead = memory_allocate(ledgers->count, sizeof *dead);
    size_t count = find_dead(ledgers, dead);
    size_t excess = 0;
    uint64_t newer = 0, bytes = 0, most = kept_bytes(ledgers);
    uid_t owner = 0;

    qsort(dead, count, sizeof *dead, compare_ages);
    for (size_t i = 0; i < count; i++, newer++) {
        if (dead[i].stat.st_uid != owner)
            newer = bytes = 0;
        owner = dead[i].stat.st_uid;
        bytes += (uint64_t)dead[i].stat.st_blocks * STAT_BLOCK_BYTES;
        if (newer >= FILE_NAMES_KEPT_LEDGERS || (newer > 0 && bytes > most))
            dead[excess++] = dead[i];
    }
    remove_all(ledgers, dead, excess, report);
    free(dead);
    baselines_prune(ledgers);
}
