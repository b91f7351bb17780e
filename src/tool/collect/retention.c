#include "collect/retention.h"

#include "base/array.h"
#include "base/clock.h"
#include "format/output_formats.h"
#include "proc/procfs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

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
    struct series *series;
    struct arena arena;
};

static char *report_name(const struct folder_file *file, enum report_format format)
{
    return memory_format("%.*s%s", (int)(strlen(file->name) - strlen("nmt")), file->name,
                         output_formats[format].extension);
}

static uint64_t size_of(int folder, const char *name)
{
    struct stat stat;

    return fstatat(folder, name, &stat, AT_SYMLINK_NOFOLLOW) == 0 ? (uint64_t)stat.st_size : 0;
}

/* Whether the file is a periodic snapshot; if so, its note is set. */
static bool examine(int folder, struct folder_file *file)
{
    if (!file->is_member || file->note != 0)
        return file->is_member;

    char *expected = report_folder_name(&file->process, REPORT_FOLDER_PERIODIC, "nmt");
    bool is_periodic = strcmp(expected, file->name) == 0;

    free(expected);
    if (!is_periodic)
        return false;
    file->note = size_of(folder, file->name);
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++) {
        char *report = report_name(file, format);

        file->note += size_of(folder, report);
        free(report);
    }
    return true;
}

static bool holds_end_of(int folder, const char *name, const struct profile_process *image)
{
    struct error ignored;
    struct profile *profile = load_at(folder, name, O_NOFOLLOW, LOAD_PROCESSES, &ignored);
    bool is_end = profile != NULL && profile->process_count == 1 &&
                  profile->processes[0].state != PROFILE_RUNNING &&
                  process_name_same_image(&profile->processes[0], image);

    profile_free(profile);
    return is_end;
}

static bool has_last_report(int folder, const struct folder_file *file)
{
    char *name = report_folder_last_name(file->name);
    struct ledger_name image = process_name_of(&file->process);
    char raw_name[FILE_NAMES_MAX];

    file_names_format_raw(raw_name, &image);

    bool has = holds_end_of(folder, name, &file->process) ||
               holds_end_of(folder, raw_name, &file->process);

    free(name);
    return has;
}

/* The reports go first: without their snapshot, nothing would show that they are ours. */
static void retire(struct folder_index *index, struct folder_file *file)
{
    int folder = index->folder;
    struct error ignored;
    bool are_gone = true;

    /* It may have been overwritten since it was listed. */
    if (!folder_index_read(index, file, &ignored) || !examine(folder, file))
        return;
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++) {
        char *report = report_name(file, format);

        are_gone &= unlinkat(folder, report, 0) == 0 || errno == ENOENT;
        free(report);
    }
    if (are_gone)
        unlinkat(folder, file->name, 0);
}

static struct series *find_series(struct tally *tally, struct ledger_name image, uint64_t own_run)
{
    struct series *series;
    int pid;

    HASH_FIND(hh, tally->series, &image, sizeof image, series);
    if (series == NULL) {
        series = arena_allocate(&tally->arena, sizeof *series);
        series->image = image;
        series->is_spared = image.run != own_run && procfs_find(&image, &pid) == PROCFS_PRESENT;
        HASH_ADD(hh, tally->series, image, sizeof image, series);
    }
    return series;
}

static void count_file(struct tally *tally, struct series *series, const struct folder_file *file)
{
    if (tally->rounds == 0 || series->round == tally->rounds)
        tally->rounds++;
    series->round = tally->rounds;
    tally->bytes += file->note;
    if (tally->rounds == 1)
        tally->newest_round_bytes = tally->bytes;
}

static bool is_too_much(const struct tally *tally, const struct settings_keep *keep, bool has_ended)
{
    return tally->rounds + has_ended > keep->count ||
           tally->bytes + (has_ended ? tally->newest_round_bytes : 0) > keep->bytes;
}

/* Files are dated, when they are first seen, by a clock that never steps. So whatever the time of
 * day does, a new file is the newest, and files age at the true rate. Those of this boot know
 * their date by that clock. */
static void date_new_files(struct folder_index *index, uint64_t run, int64_t uptime_ns)
{
    uint64_t now_ns = clock_ns(CLOCK_REALTIME), boot = folder_index_boot_of(index, run);

    for (struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        uint64_t age_ns = now_ns - MIN(now_ns, file->process.taken_ns);
        uint64_t read_ns = file->process.gauges[LEDGER_READ_UPTIME_NS];

        if (boot != 0 && file->process.gauges[LEDGER_BOOT] == boot && read_ns != 0)
            age_ns = (uint64_t)uptime_ns - MIN((uint64_t)uptime_ns, read_ns);
        if (file->date == 0)
            file->date = uptime_ns - (int64_t)age_ns;
    }
}

static int newest_first(const struct folder_file *left, const struct folder_file *right)
{
    if (left->date != right->date)
        return left->date > right->date ? -1 : 1;
    return array_order(right->process.taken_ns, left->process.taken_ns);
}

void retention_apply(struct retention *retention, const struct report_folder *output,
                     bool has_ended)
{
    struct folder_index *index = &retention->index;
    struct tally tally = {0};
    struct error ignored;

    if (output->folder < 0)
        return;
    *index = (struct folder_index){output->folder, ".", REPORT_FOLDER_PERIODIC_PATTERN,
                                   .is_wary = true, .files = index->files};
    folder_index_update(index, &ignored);
    folder_index_forget_unlisted(index);

    int64_t uptime_ns = (int64_t)clock_ns(CLOCK_BOOTTIME);

    date_new_files(index, retention->run, uptime_ns);
    HASH_SORT(index->files, newest_first);
    for (struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        if (!examine(output->folder, file))
            continue;

        struct series *series =
            find_series(&tally, process_name_of(&file->process), retention->run);
        bool is_latest = series->round == 0;

        if (series->is_spared)
            continue;
        count_file(&tally, series, file);
        if ((is_too_much(&tally, &retention->keep, has_ended) ||
             (uint64_t)(uptime_ns - file->date) > retention->keep.age_ns) &&
            (!is_latest || has_last_report(output->folder, file)))
            retire(index, file);
    }
    HASH_CLEAR(hh, tally.series);
    arena_free(&tally.arena);
}

void retention_close(struct retention *retention)
{
    folder_index_free(&retention->index);
}
