#include "targets/prune.h"

#include "base/memory.h"
#include "format/decimal.h"
#include "targets/baselines.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { STAT_BLOCK_BYTES = 512, DRAFT_SECONDS = 60 };

static bool is_supervised(const struct ledgers *ledgers, uint64_t run, bool remove_if_not)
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

static void prune_supervisor(const struct ledgers *ledgers, const char *name)
{
    char expected[FILE_NAMES_MAX];
    uint64_t run;

    if (decimal_parse(name + strcspn(name, "0123456789"), &run) == NULL)
        return;
    file_names_format_supervisor(expected, run);
    if (strcmp(name, expected) == 0)
        is_supervised(ledgers, run, true);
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

static void prune_leftovers(const struct ledgers *ledgers)
{
    struct dirent **entries = NULL;
    int count = scandirat(ledgers->folder, ".", &entries, NULL, NULL);

    for (int i = 0; i < count; i++) {
        prune_supervisor(ledgers, entries[i]->d_name);
        prune_draft(ledgers, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
}

/* By owner, and then newest first. */
static int compare_ages(const void *left_file, const void *right_file)
{
    const struct ledgers_file *left = left_file, *right = right_file;
    struct timespec left_time = left->stat.st_mtim, right_time = right->stat.st_mtim;

    if (left->stat.st_uid != right->stat.st_uid)
        return left->stat.st_uid < right->stat.st_uid ? -1 : 1;
    if (left_time.tv_sec != right_time.tv_sec)
        return left_time.tv_sec > right_time.tv_sec ? -1 : 1;
    if (left_time.tv_nsec != right_time.tv_nsec)
        return left_time.tv_nsec > right_time.tv_nsec ? -1 : 1;
    return (left->name.run < right->name.run) - (left->name.run > right->name.run);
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
        else if (ledgers_is_set_aside(file) || !is_supervised(ledgers, file->name.run, false))
            count++;
        ledgers_close_file(file);
    }
    return count;
}

void prune_ledgers(struct ledgers *ledgers)
{
    prune_leftovers(ledgers);
    ledgers_scan(ledgers);

    struct ledgers_file *dead = memory_allocate(ledgers->count, sizeof *dead);
    size_t count = find_dead(ledgers, dead);
    uint64_t newer = 0, bytes = 0;

    qsort(dead, count, sizeof *dead, compare_ages);
    for (size_t i = 0; i < count; i++, newer++) {
        if (i > 0 && dead[i].stat.st_uid != dead[i - 1].stat.st_uid)
            newer = bytes = 0;
        bytes += (uint64_t)dead[i].stat.st_blocks * STAT_BLOCK_BYTES;
        if (newer >= FILE_NAMES_KEPT_LEDGERS || (newer > 0 && bytes > FILE_NAMES_KEPT_BYTES))
            ledgers_remove(ledgers, &dead[i]);
    }
    free(dead);
    baselines_prune(ledgers);
}
