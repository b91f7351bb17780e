#include "targets/folder.h"

#include "base/memory.h"
#include "profile/merge.h"
#include "targets/load.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* What members are sorted by, greatest first. */
enum key {
    KEY_RUN,
    KEY_NAMESPACE,
    KEY_START_TICKS,
    KEY_PID, /* up to here, the process */
    KEY_IMAGE,
    KEY_STARTED, /* up to here, the image, even where start ticks are unknown */
    KEY_IS_FINAL,
    KEY_TAKEN,
    KEY_COUNT
};

struct member {
    char *path;
    uint64_t keys[KEY_COUNT];
};

struct members {
    struct member *items;
    size_t count, capacity;
    /* The latest listing, sorted. Each of its files has been read, or found gone. */
    struct dirent **entries;
    size_t entry_count;
    bool any_is_gone; /* retention has removed a listed file, so a later one has taken its place */
};

/* Far more than are needed, unless reports are retired faster than they can be read. */
enum { MAX_LISTINGS = 1000 };

static int is_member(const struct dirent *entry)
{
    return fnmatch("*.nmt", entry->d_name, FNM_PERIOD) == 0;
}

static bool is_gone(const char *path)
{
    struct stat status;

    return lstat(path, &status) != 0 && errno == ENOENT;
}

static bool add_member(struct members *members, const char *folder, const char *name,
                       struct error *error)
{
    char *path = memory_format("%s/%s", folder, name);
    struct profile *profile = load_path(path, LOAD_PROCESSES, error);
    bool is_readable = profile != NULL;

    if (!is_readable && is_gone(path))
        is_readable = members->any_is_gone = true;
    if (profile != NULL && profile->process_count == 1) {
        const struct profile_process *process = &profile->processes[0];

        members->items = memory_grow(members->items, &members->capacity, members->count + 1,
                                     sizeof *members->items);
        members->items[members->count++] =
            (struct member){path,
                            {process->run, process->pid_namespace, process->start_ticks,
                             process->pid, process->exec_number, process->started_ns,
                             process->state != PROFILE_RUNNING, process->taken_ns}};
    } else {
        free(path);
    }
    profile_free(profile);
    return is_readable;
}

static int compare_entries(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static void free_entries(struct members *members)
{
    for (size_t i = 0; i < members->entry_count; i++)
        free(members->entries[i]);
    free((void *)members->entries);
}

/* Adds the files that the listing before did not have. */
static bool list_members(struct members *members, const char *folder, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_member, compare_entries);
    bool is_readable = true;
    size_t known = 0;

    if (count < 0)
        return fail(error, "cannot read %s: %s", folder, strerror(errno));
    members->any_is_gone = false;
    for (int i = 0; is_readable && i < count; i++) {
        const char *name = entries[i]->d_name;

        while (known < members->entry_count && strcmp(members->entries[known]->d_name, name) < 0)
            known++;
        if (known == members->entry_count || strcmp(members->entries[known]->d_name, name) != 0)
            is_readable = add_member(members, folder, name, error);
    }
    free_entries(members);
    members->entries = entries;
    members->entry_count = (size_t)count;
    return is_readable;
}

static bool has_members(const struct members *members, const char *folder, struct error *error)
{
    if (members->count == 0 && members->entry_count > 0)
        return fail(error, "%s holds only sums of several processes; name one of its files",
                    folder);
    if (members->count == 0)
        return fail(error,
                    "%s holds no snapshot (*.nmt); `nmt ps` lists processes that still run or "
                    "were killed",
                    folder);
    return true;
}

static int compare_members(const void *left_member, const void *right_member)
{
    const struct member *left = left_member, *right = right_member;

    for (int key = 0; key < KEY_COUNT; key++) {
        if (left->keys[key] != right->keys[key])
            return left->keys[key] > right->keys[key] ? -1 : 1;
    }
    return 0;
}

static bool agree_up_to(const struct member *left, const struct member *right, enum key last)
{
    return memcmp(left->keys, right->keys, ((size_t)last + 1) * sizeof *left->keys) == 0;
}

static bool add_to_sum(struct profile *sum, const struct member *member, bool is_replaced,
                       struct error *error)
{
    struct profile *part = load_path(member->path, LOAD_ALL, error);

    if (part == NULL)
        return false;
    if (is_replaced)
        profile_mark_replaced(part);

    bool is_added = merge_add(sum, part, error);

    profile_free(part);
    return is_added;
}

/* Adds them oldest first, so that the process that began the run leads the report. */
static bool sum_newest_run(struct profile *sum, struct members *members, struct error *error)
{
    struct member *items = members->items;
    size_t count = 0;

    qsort(items, members->count, sizeof *items, compare_members);
    while (count < members->count && agree_up_to(&items[count], &items[0], KEY_RUN))
        count++;
    for (size_t i = count; i-- > 0;) {
        if (i > 0 && agree_up_to(&items[i], &items[i - 1], KEY_STARTED))
            continue;

        bool is_replaced = i > 0 && agree_up_to(&items[i], &items[i - 1], KEY_PID) &&
                           !agree_up_to(&items[i], &items[i - 1], KEY_IMAGE);

        if (!add_to_sum(sum, &items[i], is_replaced, error)) {
            members->any_is_gone = is_gone(items[i].path);
            return false;
        }
    }
    return true;
}

/* A watcher may be at work. A listing can miss both a report and the one that replaces it just
 * then, so the first is never trusted alone. */
static struct profile *sum_folder(struct members *members, const char *path, struct error *error)
{
    for (int listing = 0; listing < MAX_LISTINGS; listing++) {
        if (!list_members(members, path, error))
            return NULL;
        if (listing == 0 || members->any_is_gone)
            continue;

        struct profile *sum = profile_create();

        if (has_members(members, path, error) && sum_newest_run(sum, members, error))
            return sum;
        profile_free(sum);
        if (!members->any_is_gone)
            return NULL;
    }
    error_set(error, "the files in %s are removed faster than they can be read; raise NMT_KEEP",
              path);
    return NULL;
}

struct profile *folder_load(const char *path, struct error *error)
{
    struct members members = {0};
    struct profile *sum = sum_folder(&members, path, error);

    free_entries(&members);
    for (size_t i = 0; i < members.count; i++)
        free(members.items[i].path);
    free(members.items);
    return sum;
}
