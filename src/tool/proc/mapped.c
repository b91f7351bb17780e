#include "proc/mapped.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct mapping {
    uint64_t start, end, inode;
    const char *path;
};

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static bool parse_mapping(char *line, struct mapping *mapping)
{
    static const char deleted[] = " (deleted)";
    size_t length = strcspn(line, "\n");
    char *next;

    line[length] = '\0';
    if (length >= strlen(deleted) && strcmp(line + length - strlen(deleted), deleted) == 0)
        line[length - strlen(deleted)] = '\0';
    mapping->start = strtoull(line, &next, 16);
    if (*next != '-')
        return false;
    mapping->end = strtoull(next + 1, &next, 16);
    for (int field = 0; field < 3 && next != NULL; field++)
        next = strchr(next + 1, ' ');
    if (next == NULL)
        return false;
    mapping->inode = strtoull(next, &next, 10);
    mapping->path = next + strspn(next, " ");
    return *mapping->path == '/';
}

/* A child of a raw clone maps its parent's ledger, and nmt maps those that it reads. */
static bool is_own_ledger(const struct mapping *mapping, const struct ledger_name *identity)
{
    struct ledger_name name;

    return file_names_parse_ledger(strrchr(mapping->path, '/') + 1, &name) &&
           name.pid == identity->pid &&
           (name.pid_namespace == 0 || name.pid_namespace == identity->pid_namespace);
}

/* The process controls what its paths lead to, and opening a device can have effects. So the file
 * is looked at first, and then opened through the handle. Frees `path`. */
static int open_if_mapped(char *path, int flags, const struct mapping *mapping)
{
    int handle = open(path, O_PATH | O_CLOEXEC | flags);
    int descriptor = -1;
    struct stat stat;

    free(path);
    if (handle < 0)
        return -1;
    if (fstat(handle, &stat) == 0 && S_ISREG(stat.st_mode) && stat.st_ino == mapping->inode) {
        path = memory_format("/proc/self/fd/%d", handle);
        descriptor = open(path, O_RDONLY | O_CLOEXEC);
        free(path);
    } else {
        errno = ENOENT;
    }
    close(handle);
    return descriptor;
}

/* map_files reaches even a deleted file but needs privileges. The path is as seen from the root of
 * the process if that has its own mounts, and from ours if it only called chroot. */
static int open_mapping(int pid, const struct mapping *mapping)
{
    int descriptor = open_if_mapped(
        memory_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end),
        0, mapping);

    if (descriptor < 0)
        descriptor = open_if_mapped(memory_format("/proc/%d/root%s", pid, mapping->path),
                                    O_NOFOLLOW, mapping);
    if (descriptor < 0)
        descriptor = open_if_mapped(memory_format("%s", mapping->path), O_NOFOLLOW, mapping);
    if (descriptor < 0 && errno == ENOENT)
        errno = ESTALE;
    return descriptor;
}

static int open_by_thread(int pid, const struct ledger_name *identity)
{
    char *path = memory_format("/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    int descriptor = -1, cause = ENOENT;
    char *line = NULL;
    size_t size = 0;

    free(path);
    if (maps == NULL)
        return -1;
    while (descriptor < 0 && getline(&line, &size, maps) > 0) {
        struct mapping mapping;

        if (parse_mapping(line, &mapping) && is_own_ledger(&mapping, identity)) {
            descriptor = open_mapping(pid, &mapping);
            cause = errno;
        }
    }
    free(line);
    fclose(maps);
    errno = cause;
    return descriptor;
}

/* A first thread that has ended shows no mappings and no root folder. Each other thread has a
 * folder in /proc too, though no listing shows it. */
static int find_live_thread(int pid)
{
    char *path = memory_format("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    int live = 0;

    free(path);
    if (threads == NULL)
        return pid;
    for (const struct dirent *entry; live == 0 && (entry = readdir(threads)) != NULL;) {
        char first;

        path = memory_format("%s/root", entry->d_name);
        if (readlinkat(dirfd(threads), path, &first, sizeof first) > 0)
            live = (int)strtol(entry->d_name, NULL, 10);
        free(path);
    }
    closedir(threads);
    return live != 0 ? live : pid;
}

int mapped_open_ledger(int pid, const struct ledger_name *identity)
{
    return open_by_thread(find_live_thread(pid), identity);
}
