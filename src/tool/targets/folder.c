#include "targets/folder.h"

#include "base/array.h"
#include "profile/missing.h"
#include "targets/folder_index.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Far more than are needed, unless reports are retired faster than they can be read. */
enum { MAX_LISTINGS = 1000 };

/* Never writable by all, whatever the umask. */
enum { FOLDER_MODE = 0775 };

static int compare_beginnings(const struct folder_file *left, const struct folder_file *right)
{
    const struct profile_process *a = &left->process, *b = &right->process;

    return ARRAY_ORDER_BY({a->run, b->run},
                          {a->gauges[LEDGER_RUN_BEGAN_NS], b->gauges[LEDGER_RUN_BEGAN_NS]});
}

/* Ids follow the time of day, which may step back. Within the boot of `run` there is a better
 * clock. A process that found no relative knows only when it began itself, so the earliest counts.
 */
static uint64_t newest_in_boot(struct folder_index *index, uint64_t run)
{
    HASH_SORT(index->files, compare_beginnings);

    uint64_t boot = folder_index_boot_of(index, run), previous = 0, latest_ns = 0;

    for (const struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        const struct profile_process *process = &file->process;

        if (boot == 0 || !file->is_member || process->gauges[LEDGER_BOOT] != boot ||
            process->run == previous)
            continue;
        previous = process->run;
        if (process->gauges[LEDGER_RUN_BEGAN_NS] >= latest_ns) {
            latest_ns = process->gauges[LEDGER_RUN_BEGAN_NS];
            run = process->run;
        }
    }
    return run;
}

static bool find_newest_run(struct folder_index *index, uint64_t *run, struct error *error)
{
    bool has_member = false;

    for (const struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        has_member |= file->is_member;
        if (file->is_member && file->process.run > *run)
            *run = file->process.run;
    }
    *run = newest_in_boot(index, *run);
    if (!has_member && index->files != NULL)
        return fail(error, "%s holds only sums of several processes; name one of its files",
                    index->path);
    return has_member ||
           fail(error,
                "%s holds no snapshot (*.nmt); `nmt ps` lists processes that still run or "
                "were killed",
                index->path);
}

/* Adds them oldest first, so that the process that began the run leads the report. */
static bool sum_newest_run(struct summing *summing, struct folder_index *index, struct error *error)
{
    uint64_t run = 0;
    bool is_added = find_newest_run(index, &run, error);

    for (struct folder_file *file = folder_index_first(index, run), *next; is_added && file != NULL;
         file = next) {
        struct profile *part;

        next = folder_index_next(file);
        if (next != NULL && process_name_same_image(&file->process, &next->process))
            continue;
        index->any_is_gone = folder_index_load(file->path, LOAD_ALL, &part, error) && part == NULL;
        if (part != NULL && next != NULL &&
            process_name_same_process(&file->process, &next->process) &&
            file->process.exec_number != next->process.exec_number)
            profile_mark_replaced(part);
        is_added = part != NULL && summing_take(summing, part, file->path, error);
    }
    missing_count(summing->all);
    return is_added;
}

/* A watcher may be at work. A listing can miss both a report and the one that replaces it just
 * then, so the first is never trusted alone. A file that is gone has a later one in its place. */
static struct profile *sum_folder(struct folder_index *index, const struct summing_plan *plan,
                                  struct error *error)
{
    for (int listing = 0; listing < MAX_LISTINGS; listing++) {
        if (!folder_index_update(index, error))
            return NULL;
        if (listing == 0 || index->any_is_gone)
            continue;

        struct summing summing = summing_open(plan);
        struct profile *sum = sum_newest_run(&summing, index, error)
                                  ? summing_finish(&summing, index->path, error)
                                  : NULL;

        summing_close(&summing);
        if (sum != NULL || !index->any_is_gone)
            return sum;
    }
    error_set(error, "the files in %s are removed faster than they can be read; raise NMT_KEEP",
              index->path);
    return NULL;
}

struct profile *folder_load(const char *path, struct error *error)
{
    return folder_select(path, &(struct summing_plan){0}, error);
}

struct profile *folder_select(const char *path, const struct summing_plan *plan,
                              struct error *error)
{
    struct folder_index index = {AT_FDCWD, path, .pattern = FOLDER_INDEX_SNAPSHOTS};
    struct profile *sum = sum_folder(&index, plan, error);

    folder_index_free(&index);
    return sum;
}

static bool make_with_parents(const char *path)
{
    char *prefix = memory_format("%s/", path);
    bool is_made = true;

    for (char *end = prefix; is_made && (end = strchr(end + 1, '/')) != NULL; *end = '/') {
        *end = '\0';
        is_made = mkdir(prefix, FOLDER_MODE) == 0 || errno == EEXIST;
    }
    free(prefix);
    return is_made;
}

int folder_make(const char *path, const char *role, struct error *error)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (folder < 0 && errno == ENOENT && make_with_parents(path))
        folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && faccessat(folder, ".", W_OK | X_OK, AT_EACCESS) == 0)
        return folder;
    error_set(error, "cannot write to the %s %s: %s", role, path, strerror(errno));
    if (folder >= 0)
        close(folder);
    return -1;
}
