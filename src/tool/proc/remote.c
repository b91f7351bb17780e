#include "proc/remote.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ENTRIES_AT_ONCE = 4096 };

/* The first number on the first line that starts with `label`; -1 if there is none. */
static long read_number(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;
    long number = -1;

    if (file == NULL)
        return -1;
    while (number < 0 && getline(&line, &size, file) > 0) {
        if (strncmp(line, label, strlen(label)) == 0)
            number = strtol(line + strlen(label), NULL, 10);
    }
    free(line);
    fclose(file);
    return number;
}

bool remote_refused(int pid, int cause, struct error *error)
{
    char *path = memory_format("/proc/%d/status", pid);
    long user = read_number(path, "Uid:");
    long yama = read_number("/proc/sys/kernel/yama/ptrace_scope", "");
    struct stat status;
    /* The kernel gives the files of such a process to root. */
    bool is_dumpable = stat(path, &status) != 0 || status.st_uid == user;

    free(path);
    if (cause == ENOENT || cause == ESRCH)
        return fail(error, "process %d has ended", pid);
    error_set(error, "cannot look into process %d", pid);
    if (cause != EACCES && cause != EPERM)
        return fail(error, "%s: %s", error->message, strerror(cause));
    if (yama >= 3)
        return fail(error,
                    "%s: kernel.yama.ptrace_scope is 3, which forbids that to everyone; boot with "
                    "a lower setting",
                    error->message);
    if (geteuid() != 0 && user >= 0 && user != geteuid())
        return fail(error, "%s: it belongs to user %ld; run nmt as that user or as root",
                    error->message, user);
    if (geteuid() != 0 && !is_dumpable)
        return fail(error,
                    "%s: it is not dumpable, as after a change of user or a call of "
                    "prctl(PR_SET_DUMPABLE, 0); run nmt as root",
                    error->message);
    if (geteuid() != 0 && yama > 0)
        return fail(error,
                    "%s: kernel.yama.ptrace_scope is %ld; run nmt as root, or allow it with "
                    "`sysctl kernel.yama.ptrace_scope=0`",
                    error->message, yama);
    return fail(error,
                "%s: that takes the capability CAP_SYS_PTRACE, and the consent of any security "
                "module; run nmt as root, and in a container add --cap-add=SYS_PTRACE",
                error->message);
}

static bool open_thread(struct remote *remote, int threads, const char *name)
{
    uint64_t entry;

    remote->folder = openat(threads, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (remote->folder >= 0)
        remote->memory = openat(remote->folder, "mem", O_RDONLY | O_CLOEXEC);
    if (remote->memory >= 0)
        remote->pagemap = openat(remote->folder, "pagemap", O_RDONLY | O_CLOEXEC);

    int cause = remote->pagemap < 0 ? errno : ESRCH;

    if (remote->pagemap >= 0 && pread(remote->pagemap, &entry, sizeof entry, 0) > 0)
        return true;
    remote_close(remote);
    errno = cause;
    return false;
}

bool remote_open(struct remote *remote, int pid, struct error *error)
{
    char *path = memory_format("/proc/%d/task", pid);
    DIR *threads = opendir(path);
    int cause = threads == NULL ? errno : ESRCH;
    bool is_open = false;

    free(path);
    *remote = (struct remote){.pid = pid, .folder = -1, .memory = -1, .pagemap = -1};
    if (threads == NULL)
        return remote_refused(pid, cause, error);
    for (struct dirent *entry; !is_open && (entry = readdir(threads)) != NULL;) {
        if (entry->d_name[0] == '.')
            continue;
        is_open = open_thread(remote, dirfd(threads), entry->d_name);
        if (!is_open && errno != ESRCH && errno != ENOENT)
            cause = errno;
    }
    closedir(threads);
    return is_open || remote_refused(pid, cause, error);
}

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void remote_close(struct remote *remote)
{
    close_if_open(&remote->folder);
    close_if_open(&remote->memory);
    close_if_open(&remote->pagemap);
}

bool remote_check(const struct remote *remote, struct error *error)
{
    uint64_t entry;

    return pread(remote->pagemap, &entry, sizeof entry, 0) > 0 ||
           fail(error, "process %d ended or called exec while it was being read", remote->pid);
}

FILE *remote_file(const struct remote *remote, const char *name)
{
    int descriptor = openat(remote->folder, name, O_RDONLY | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");

    if (descriptor >= 0 && file == NULL)
        memory_exhausted();
    return file;
}

size_t remote_read_some(const struct remote *remote, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got =
            pread(remote->memory, (char *)buffer + done, size - done, (off_t)(address + done));

        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return done;
}

void remote_visit_pages(const struct remote *remote, struct span range,
                        void (*visit)(void *context, uint64_t page, uint64_t entry), void *context)
{
    uint64_t entries[ENTRIES_AT_ONCE];
    uint64_t end = spans_page_up(range.end) / SPANS_PAGE;

    for (uint64_t number = range.start / SPANS_PAGE; number < end;) {
        ssize_t got =
            pread(remote->pagemap, entries, MIN(end - number, ENTRIES_AT_ONCE) * sizeof *entries,
                  (off_t)(number * sizeof *entries));

        if (got <= 0)
            return;
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, number++) {
            if (entries[i] & (REMOTE_PRESENT | REMOTE_SWAPPED))
                visit(context, number * SPANS_PAGE, entries[i]);
        }
    }
}

struct touching {
    struct span range;
    struct spans *touched;
};

static void add_touched(void *context, uint64_t page, uint64_t entry)
{
    const struct touching *touching = context;

    (void)entry;
    spans_add(touching->touched, MAX(page, touching->range.start),
              MIN(page + SPANS_PAGE, touching->range.end));
}

void remote_touched(const struct remote *remote, struct span range, struct spans *touched)
{
    remote_visit_pages(remote, range, add_touched, &(struct touching){range, touched});
}

bool remote_read_if_touched(const struct remote *remote, uint64_t address, void *buffer,
                            size_t size)
{
    struct spans touched = {0};

    remote_touched(remote, (struct span){address, address + size}, &touched);

    bool is_touched = spans_bytes(&touched) == size;

    spans_free(&touched);
    return is_touched && remote_read(remote, address, buffer, size);
}
