#include "targets/perf_map.h"

#include "base/clock.h"
#include "base/memory.h"
#include "proc/procfs.h"
#include "profile/process_name.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file's time is taken from a clock that lags by up to a tick. And a runtime may write a last
 * line after the tracker has seen it exit. */
#define TICK_NS UINT64_C(10000000)
#define EXIT_NS UINT64_C(10000000000)

/* The process, as we can reach it. */
struct owner {
    const struct profile_process *process;
    int pid;   /* our id for it; 0 if it is gone */
    uid_t uid; /* as we number users, and since any change of user */
};

static int open_tmp(const struct owner *owner)
{
    /* A link in a container would lead to our files, not to its own. */
    int folder = open(procfs_path(owner->pid, "root/tmp").text,
                      O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

    if (folder < 0 && owner->process->pid_namespace == procfs_own_namespace())
        folder = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return folder;
}

static struct owner owner_of(const struct profile_process *process)
{
    struct owner owner = {.process = process, .uid = process->uid};
    struct ledger_name name = process_name_of(process);
    struct stat status;

    procfs_find(&name, &owner.pid);
    if (stat(procfs_path(owner.pid, ".").text, &status) == 0)
        owner.uid = status.st_uid;
    return owner;
}

/* Whether a later program with the same process id may have written the file. */
static bool may_be_successors(const struct owner *owner, uint64_t modified_ns)
{
    const struct profile_process *process = owner->process;
    struct ledger_name successor;

    if (process->state == PROFILE_LOST_AT_EXEC)
        return true;
    if (owner->pid != 0)
        return false;
    if (process->ended_ns != 0)
        return modified_ns > process->ended_ns + EXIT_NS;
    return procfs_identify((int)process->pid, &successor) != PROCFS_GONE;
}

static bool is_acceptable(const struct owner *owner, const struct stat *file)
{
    uint64_t modified_ns = clock_from_timespec(file->st_mtim);

    return S_ISREG(file->st_mode) && file->st_size <= PERF_MAP_MAX_SIZE &&
           (file->st_uid == owner->uid || file->st_uid == owner->process->uid) &&
           modified_ns + TICK_NS >= owner->process->started_ns &&
           !may_be_successors(owner, modified_ns);
}

/* Returns what follows the number and its blanks, or NULL. */
static char *parse_number(char *text, uint64_t *number)
{
    if (!isxdigit((unsigned char)*text))
        return NULL;
    errno = 0;
    *number = strtoull(text, &text, 16);
    return errno == 0 && isblank((unsigned char)*text) ? text + strspn(text, " \t") : NULL;
}

/* V8 writes "JS:*name", with a mark for the compiler that made the code. Without the mark, a
 * function keeps its name when it is compiled again. */
static void drop_tier_mark(char *name)
{
    static const char *const prefixes[] = {"JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) != 0)
            continue;

        char *mark = name + strlen(prefixes[i]);
        const char *rest = mark + strspn(mark, "*~^+'");

        memmove(mark, rest, strlen(rest) + 1);
    }
}

/* A line with no end may be only the start of what is being written. */
static bool parse_line(char *line, size_t length, struct generated_entry *entry)
{
    uint64_t size = 0;

    if (line[length - 1] != '\n' || strlen(line) != length)
        return false;
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        line[--length] = '\0';

    char *name = parse_number(line + strspn(line, " \t"), &entry->start);

    if (name == NULL || (name = parse_number(name, &size)) == NULL)
        return false;
    if (strlen(name) >= LEDGER_MAX_TEXT)
        name[LEDGER_MAX_TEXT - 1] = '\0';
    drop_tier_mark(name);
    entry->name = name;
    entry->end = entry->start + size;
    return entry->end > entry->start;
}

/* `found` is an O_PATH descriptor, so nothing has been opened that is not checked here. */
static bool read_found(const struct owner *owner, int found, generated_visitor *visit,
                       void *context)
{
    struct generated_entry entry;
    struct stat status;
    char *line = NULL;
    size_t capacity = 0;
    FILE *file = fstat(found, &status) == 0 && is_acceptable(owner, &status)
                     ? fdopen(procfs_reopen(found), "r")
                     : NULL;
    bool is_accepted = true;

    if (file == NULL)
        return false;
    for (ssize_t left = status.st_size, length;
         is_accepted && left > 0 && (length = getline(&line, &capacity, file)) > 0; left -= length)
        is_accepted = !parse_line(line, (size_t)length, &entry) || visit(context, &entry);
    is_accepted = is_accepted && !ferror(file);
    free(line);
    fclose(file);
    return is_accepted;
}

bool perf_map_read(const struct profile_process *process, generated_visitor *visit, void *context)
{
    struct owner owner = owner_of(process);
    int folder = open_tmp(&owner);

    if (folder < 0)
        return true;

    char *name = memory_format("perf-%" PRIu32 ".map", process->pid);
    int found = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool is_read = found < 0 || read_found(&owner, found, visit, context);

    if (found >= 0)
        close(found);
    free(name);
    close(folder);
    return is_read;
}
