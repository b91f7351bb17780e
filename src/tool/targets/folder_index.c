#include "targets/folder_index.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/listing.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

bool folder_index_load(const char *path, enum load_extent extent, struct profile **profile,
                       struct error *error)
{
    struct stat status;

    *profile = load_path(path, extent, error);
    return *profile != NULL || (lstat(path, &status) != 0 && errno == ENOENT);
}

bool folder_index_read(struct folder_index *index, struct folder_file *file, struct error *error)
{
    struct profile *profile;

    if (index->is_wary)
        profile = load_at(index->folder, file->path, O_NOFOLLOW, LOAD_PROCESSES, error);
    else if (!folder_index_load(file->path, LOAD_PROCESSES, &profile, error))
        return false;
    index->any_is_gone |= profile == NULL;
    file->is_read = true;
    file->is_member = profile != NULL && profile->process_count == 1;
    file->note = 0;
    if (file->is_member) {
        const char *executable = profile->processes[0].executable;

        free((void *)file->process.executable);
        file->process = profile->processes[0];
        file->process.executable = executable != NULL ? memory_format("%s", executable) : NULL;
    }
    profile_free(profile);
    return true;
}

static void note_entry(struct folder_index *index, const struct listing *entry)
{
    struct folder_file *file;

    HASH_FIND_STR(index->files, entry->name, file);
    if (file == NULL) {
        file = memory_allocate(1, sizeof *file);
        file->path = memory_format("%s/%s", index->path, entry->name);
        file->name = basename(file->path);
        HASH_ADD_KEYPTR(hh, index->files, file->name, (unsigned)strlen(file->name), file);
    }
    file->is_read &= file->inode == entry->inode;
    file->inode = entry->inode;
    file->is_listed = true;
}

static int compare_names(const struct folder_file *a, const struct folder_file *b)
{
    return strcmp(a->name, b->name);
}

bool folder_index_update(struct folder_index *index, struct error *error)
{
    struct listing entry = listing_open(index->folder, index->path);
    bool is_readable =
        entry.stream != NULL || fail(error, "cannot read %s: %s", index->path, strerror(errno));

    while (listing_next(&entry)) {
        if (fnmatch(index->pattern, entry.name, 0) == 0)
            note_entry(index, &entry);
    }
    HASH_SORT(index->files, compare_names);
    index->any_is_gone = false;
    for (struct folder_file *file = index->files; is_readable && file != NULL; file = file->hh.next)
        is_readable = file->is_read || folder_index_read(index, file, error);
    return is_readable;
}

void folder_index_forget_unlisted(struct folder_index *index)
{
    for (struct folder_file *file = index->files, *next; file != NULL; file = next) {
        next = file->hh.next;
        if (file->is_listed) {
            file->is_listed = false;
        } else {
            HASH_DEL(index->files, file); // NOLINT(clang-analyzer-unix.Malloc): uthash's idiom
            free((void *)file->process.executable);
            free(file->path);
            free(file);
        }
    }
}

uint64_t folder_index_boot_of(const struct folder_index *index, uint64_t run)
{
    for (const struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        if (file->is_member && file->process.run == run && file->process.gauges[LEDGER_BOOT] != 0)
            return file->process.gauges[LEDGER_BOOT];
    }
    return 0;
}

void folder_index_free(struct folder_index *index)
{
    for (struct folder_file *file = index->files; file != NULL; file = file->hh.next)
        file->is_listed = false;
    folder_index_forget_unlisted(index);
}

static int compare_members(const struct folder_file *left, const struct folder_file *right)
{
    const struct profile_process *a = &left->process, *b = &right->process;

    return ARRAY_ORDER_BY(
        {left->is_member, right->is_member}, {a->run, b->run}, {a->pid_namespace, b->pid_namespace},
        {a->start_ticks, b->start_ticks}, {a->pid, b->pid}, {a->exec_number, b->exec_number},
        {a->started_ns, b->started_ns}, {a->state != PROFILE_RUNNING, b->state != PROFILE_RUNNING},
        {a->taken_ns, b->taken_ns});
}

static uint64_t uptime_of(const struct folder_file *file)
{
    return file->is_member ? file->process.gauges[LEDGER_READ_UPTIME_NS] : 0;
}

static int compare_uptimes(const struct folder_file *a, const struct folder_file *b)
{
    return array_order(uptime_of(a), uptime_of(b));
}

static void undo_steps_back(struct folder_index *index, uint64_t run)
{
    const struct folder_file *before = NULL;
    uint64_t shift = 0;

    HASH_SORT(index->files, compare_uptimes);
    for (struct folder_file *file = index->files; file != NULL; file = file->hh.next) {
        if (uptime_of(file) == 0 || file->process.run != run)
            continue;
        if (before != NULL) {
            uint64_t due = before->process.taken_ns + (uptime_of(file) - uptime_of(before));

            if (due > file->process.taken_ns + shift + NS_PER_SECOND)
                shift = due - file->process.taken_ns;
        }
        file->process.taken_ns += shift;
        before = file;
    }
}

struct folder_file *folder_index_first(struct folder_index *index, uint64_t run)
{
    undo_steps_back(index, run);
    HASH_SORT(index->files, compare_members);

    struct folder_file *file = index->files;

    while (file != NULL && !(file->is_member && file->process.run == run))
        file = file->hh.next;
    return file;
}

struct folder_file *folder_index_first_of(struct folder_index *index, const struct profile *sum)
{
    struct intern images = {0};

    for (size_t i = 0; sum->is_selected && i < sum->process_count; i++) {
        struct process_name_image image = process_name_image_of(&sum->processes[i]);

        intern_add(&images, &image, sizeof image);
    }
    for (struct folder_file *file = index->files; sum->is_selected && file != NULL;
         file = file->hh.next) {
        struct process_name_image image = process_name_image_of(&file->process);

        file->is_member &= intern_find(&images, &image, sizeof image) != INTERN_NONE;
    }
    intern_free(&images);
    return folder_index_first(index, sum->processes[0].run);
}

struct folder_file *folder_index_next(const struct folder_file *file)
{
    struct folder_file *next = file->hh.next;

    return next != NULL && next->process.run == file->process.run ? next : NULL;
}
