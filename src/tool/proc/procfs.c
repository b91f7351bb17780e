#include "proc/procfs.h"

#include "format/decimal.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATH_SIZE = 64,
    /* Fields of /proc/PID/stat, numbered as in proc(5). */
    FIELD_STATE = 3,
    FIELD_FLAGS = 9,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    TASK_EXITING = 4, /* the kernel's PF_EXITING, which a zombie keeps */
};

static uint64_t inode_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_ino : 0;
}

uint64_t procfs_own_namespace(void)
{
    return inode_of("/proc/self/ns/pid");
}

/* After `unshare --pid` alone, /proc still numbers processes as the outer namespace does. */
static bool numbers_as_we_do(void)
{
    char text[DECIMAL_MAX] = "";
    uint64_t pid;

    return readlink("/proc/self", text, sizeof text - 1) > 0 && decimal_parse(text, &pid) != NULL &&
           pid == (uint64_t)getpid();
}

static FILE *open_file(int pid, const char *name)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

static bool read_stat(int pid, uint64_t fields[FIELD_START + 1])
{
    char text[1024];
    FILE *file = open_file(pid, "stat");

    if (file == NULL)
        return false;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    /* The command's name may hold spaces and parentheses. */
    const char *next = strrchr(text, ')');

    for (int field = FIELD_STATE; field <= FIELD_START; field++) {
        if (next == NULL || (next = strchr(next, ' ')) == NULL)
            return false;
        fields[field] = strtoull(++next, NULL, 10);
    }
    return true;
}

static enum procfs_presence read_start(int pid, uint64_t *start_ticks)
{
    uint64_t fields[FIELD_START + 1];
    bool readable = pid > 0 && numbers_as_we_do() && read_stat(pid, fields);

    *start_ticks = readable ? fields[FIELD_START] : 0;
    if (!readable)
        return pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH) ? PROCFS_GONE : PROCFS_UNKNOWN;
    if ((fields[FIELD_FLAGS] & TASK_EXITING) == 0)
        return PROCFS_PRESENT;
    return fields[FIELD_THREADS] > 1 ? PROCFS_UNKNOWN : PROCFS_GONE;
}

/* The id that the process has for itself. */
static uint32_t innermost_pid(int pid)
{
    FILE *file = open_file(pid, "status");
    uint64_t innermost = (uint64_t)pid;
    char *line = NULL;
    size_t size = 0;

    if (file == NULL)
        return (uint32_t)pid;
    while (getline(&line, &size, file) > 0) {
        if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
            decimal_parse(strrchr(line, '\t') + 1, &innermost);
    }
    free(line);
    fclose(file);
    return (uint32_t)innermost;
}

static uint64_t namespace_of(int pid)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/ns/pid", pid);
    return inode_of(path);
}

enum procfs_presence procfs_identify(int pid, struct ledger_name *identity)
{
    *identity = (struct ledger_name){.pid = (uint32_t)pid};

    enum procfs_presence presence = read_start(pid, &identity->start_ticks);

    if (presence != PROCFS_GONE && numbers_as_we_do()) {
        identity->pid = innermost_pid(pid);
        identity->pid_namespace = namespace_of(pid);
    }
    return presence;
}

static int search(const struct ledger_name *name)
{
    DIR *folder = opendir("/proc");
    int found = 0;

    if (folder == NULL)
        return 0;
    for (struct dirent *entry; found == 0 && (entry = readdir(folder)) != NULL;) {
        uint64_t pid;

        if (decimal_parse(entry->d_name, &pid) != NULL &&
            namespace_of((int)pid) == name->pid_namespace && innermost_pid((int)pid) == name->pid)
            found = (int)pid;
    }
    closedir(folder);
    return found;
}

enum procfs_presence procfs_find(const struct ledger_name *name, int *pid)
{
    uint64_t start_ticks;

    *pid = 0;
    if (name->pid_namespace == 0 || name->pid > INT_MAX)
        return PROCFS_UNKNOWN;

    bool is_ours = name->pid_namespace == procfs_own_namespace();
    int candidate = is_ours ? (int)name->pid : search(name);
    enum procfs_presence presence = read_start(candidate, &start_ticks);
    bool is_reused = start_ticks != 0 && name->start_ticks != 0 && start_ticks != name->start_ticks;

    if (presence == PROCFS_GONE || is_reused)
        return is_ours ? PROCFS_GONE : PROCFS_UNKNOWN;
    *pid = candidate;
    return presence;
}

uint64_t procfs_resident_bytes(int pid, uint64_t start_ticks)
{
    char text[256];
    uint64_t pages, found_ticks;
    FILE *file = open_file(pid, "statm");

    if (file == NULL)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);

    const char *second = strchr(text, ' ');

    if (second == NULL || decimal_parse(second + 1, &pages) == NULL ||
        read_start(pid, &found_ticks) == PROCFS_GONE || found_ticks == 0 ||
        found_ticks != start_ticks)
        return 0;
    return pages * (uint64_t)getpagesize();
}
