#include "collect/retention.h"

#include "base/memory.h"
#include "format/output_formats.h"
#include "proc/procfs.h"
#include "targets/load.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct retention_file {
    char *name; /* of the snapshot */
    ino_t inode;
    bool is_listed;
    bool is_periodic; /* if not, the rest is unset */
    struct ledger_name image;
    uint64_t taken_ns;
    uint64_t bytes; /* with its reports */
    UT_hash_handle hh;
};

/* The reports of one image, during a walk from the newest file to the oldest. */
struct series {
    struct ledger_name image;
    bool is_spared;
    uint64_t round; /* the last in which it had a file; 0 before the first */
    UT_hash_handle hh;
};

/* What the walk has passed. A round is one interval's files: it ends where an image comes again. */
struct tally {
    uint64_t rounds, bytes, newest_round_bytes;
};

static struct ledger_name image_of(const struct profile_process *process)
{
    return (struct ledger_name){process->run, process->pid_namespace, process->start_ticks,
                                process->pid, process->exec_number};
}

/* NULL unless the name is that of a regular file which tells of one process. */
static struct profile *peek(int folder, const char *name)
{
    struct profile *profile = NULL;
    struct error ignored;
    int descriptor = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    if (descriptor < 0)
        return NULL;
    profile = load_descriptor(descriptor, name, LOAD_PROCESSES, &ignored);
    close(descriptor);
    if (profile != NULL && profile->process_count == 1)
        return profile;
    profile_free(profile);
    return NULL;
}

static char *report_name(const struct retention_file *file, enum report_format format)
{
    return memory_format("%.*s%s", (int)(strlen(file->name) - strlen("nmt")), file->name,
                         output_formats[format].extension);
}

static uint64_t size_of(int folder, const char *name)
{
    struct stat stat;

    return fstatat(folder, name, &stat, AT_SYMLINK_NOFOLLOW) == 0 ? (uint64_t)stat.st_size : 0;
}

static void examine(int folder, struct retention_file *file)
{
    struct profile *profile = peek(folder, file->name);

    file->is_periodic = false;
    if (profile == NULL)
        return;

    char *expected = report_folder_name(&profile->processes[0], REPORT_FOLDER_PERIODIC, "nmt");

    file->is_periodic = strcmp(expected, file->name) == 0;
    file->image = image_of(&profile->processes[0]);
    file->taken_ns = profile->processes[0].taken_ns;
    file->bytes = size_of(folder, file->name);
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++) {
        char *report = report_name(file, format);

        file->bytes += size_of(folder, report);
        free(report);
    }
    free(expected);
    profile_free(profile);
}

static void note_entry(struct retention *retention, int folder, const struct dirent *entry)
{
    struct retention_file *file;

    HASH_FIND_STR(retention->files, entry->d_name, file);
    if (file == NULL) {
        file = memory_allocate(1, sizeof *file);
        file->name = memory_format("%s", entry->d_name);
        HASH_ADD_STR(retention->files, name, file);
    }
    if (file->inode != entry->d_ino)
        examine(folder, file);
    file->inode = entry->d_ino;
    file->is_listed = true;
}

/* Forgets the files that were not listed since the last call. */
static void forget_unlisted(struct retention *retention)
{
    struct retention_file *file, *next;

    HASH_ITER(hh, retention->files, file, next)
    {
        if (file->is_listed) {
            file->is_listed = false;
        } else {
            HASH_DEL(retention->files, file); // NOLINT(clang-analyzer-unix.Malloc): uthash's idiom
            free(file->name);
            free(file);
        }
    }
}

static int looks_periodic(const struct dirent *entry)
{
    return fnmatch(REPORT_FOLDER_PERIODIC_PATTERN, entry->d_name, FNM_PERIOD) == 0;
}

static void list_files(struct retention *retention, int folder)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, looks_periodic, NULL);

    for (int i = 0; i < count; i++) {
        note_entry(retention, folder, entries[i]);
        free(entries[i]);
    }
    free((void *)entries);
    forget_unlisted(retention);
}

static bool holds_end_of(int folder, const char *name, const struct ledger_name *image)
{
    struct profile *profile = peek(folder, name);

    if (profile == NULL)
        return false;

    struct ledger_name found = image_of(&profile->processes[0]);
    bool is_end = profile->processes[0].state != PROFILE_RUNNING && found.run == image->run &&
                  process_name_is_same(found, *image) && found.exec_number == image->exec_number;

    profile_free(profile);
    return is_end;
}

static bool has_last_report(int folder, const struct retention_file *file)
{
    char *name = report_folder_last_name(file->name);
    char raw_name[FILE_NAMES_MAX];

    file_names_format_raw(raw_name, &file->image);

    bool has =
        holds_end_of(folder, name, &file->image) || holds_end_of(folder, raw_name, &file->image);

    free(name);
    return has;
}

/* The reports go first: without their snapshot, nothing would show that they are ours. */
static void retire(int folder, struct retention_file *file)
{
    /* It may have been overwritten since it was listed. */
    examine(folder, file);
    if (!file->is_periodic)
        return;

    bool are_gone = true;

    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++) {
        char *report = report_name(file, format);

        are_gone &= unlinkat(folder, report, 0) == 0 || errno == ENOENT;
        free(report);
    }
    if (are_gone)
        unlinkat(folder, file->name, 0);
}

static struct series *find_series(struct series **table, const struct ledger_name *image,
                                  uint64_t own_run)
{
    struct series *series;
    int pid;

    HASH_FIND(hh, *table, image, sizeof *image, series);
    if (series == NULL) {
        series = memory_allocate(1, sizeof *series);
        series->image = *image;
        series->is_spared = image->run != own_run && procfs_find(image, &pid) == PROCFS_PRESENT;
        HASH_ADD(hh, *table, image, sizeof series->image, series);
    }
    return series;
}

static void free_series(struct series *table)
{
    struct series *series = table;

    HASH_CLEAR(hh, table);
    for (struct series *next; series != NULL; series = next) {
        next = series->hh.next;
        free(series);
    }
}

static void count_file(struct tally *tally, struct series *series,
                       const struct retention_file *file)
{
    if (tally->rounds == 0 || series->round == tally->rounds)
        tally->rounds++;
    series->round = tally->rounds;
    tally->bytes += file->bytes;
    if (tally->rounds == 1)
        tally->newest_round_bytes = tally->bytes;
}

static bool is_too_much(const struct tally *tally, const struct settings_keep *keep, bool has_ended)
{
    return tally->rounds + has_ended > keep->count ||
           tally->bytes + (has_ended ? tally->newest_round_bytes : 0) > keep->bytes;
}

static bool is_too_old(const struct retention_file *file, const struct settings_keep *keep)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);

    uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;

    return now_ns > file->taken_ns && now_ns - file->taken_ns > keep->age_ns;
}

static int newest_first(const struct retention_file *left, const struct retention_file *right)
{
    return (left->taken_ns < right->taken_ns) - (left->taken_ns > right->taken_ns);
}

void retention_apply(struct retention *retention, const struct report_folder *store, bool has_ended)
{
    struct series *table = NULL;
    struct tally tally = {0};

    if (store->folder < 0)
        return;
    list_files(retention, store->folder);
    HASH_SORT(retention->files, newest_first);
    for (struct retention_file *file = retention->files; file != NULL; file = file->hh.next) {
        if (!file->is_periodic)
            continue;

        struct series *series = find_series(&table, &file->image, retention->run);
        bool is_latest = series->round == 0;

        if (series->is_spared)
            continue;
        count_file(&tally, series, file);
        if ((is_too_much(&tally, &retention->keep, has_ended) ||
             is_too_old(file, &retention->keep)) &&
            (!is_latest || has_last_report(store->folder, file)))
            retire(store->folder, file);
    }
    free_series(table);
}

void retention_close(struct retention *retention)
{
    forget_unlisted(retention);
}
