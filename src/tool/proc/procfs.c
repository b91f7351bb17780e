#include "proc/procfs.h"

#include "base/clock.h"
#include "base/listing.h"
#include "format/decimal.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TASK_EXITING = 4 /* the kernel's PF_EXITING, which a zombie keeps */ };

struct procfs_text procfs_path(int pid, const char *format, ...)
{
    struct procfs_text path;
    int length = pid == PROCFS_SELF ? sprintf(path.text, "/proc/self/")
                                    : sprintf(path.text, "/proc/%d/", pid);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof path.text - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

struct procfs_text procfs_value(const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    struct procfs_text value = {""};
    char *line = NULL;
    size_t size = 0;

    if (file == NULL)
        return value;
    while (value.text[0] == '\0' && getline(&line, &size, file) > 0) {
        if (strncmp(line, key, strlen(key)) == 0)
            sscanf(line + strlen(key), " %4095[^\n]", value.text);
    }
    free(line);
    fclose(file);
    return value;
}

struct procfs_text procfs_status(int pid, const char *key)
{
    return procfs_value(procfs_path(pid, "status").text, key);
}

/* Closes the file, which may be NULL. Returns the length. */
static size_t read_whole(FILE *file, struct procfs_text *content)
{
    size_t length = file != NULL ? fread(content->text, 1, sizeof content->text - 1, file) : 0;

    content->text[length] = '\0';
    if (file != NULL)
        fclose(file);
    return length;
}

bool procfs_read_stat(FILE *file, uint64_t fields[PROCFS_FIELDS])
{
    struct procfs_text content;
    int field = PROCFS_STATE;

    read_whole(file, &content);
    memset(fields, 0, PROCFS_FIELDS * sizeof *fields);
    /* The command's name may hold spaces and parentheses. */
    for (const char *next = strrchr(content.text, ')');
         field < PROCFS_FIELDS && next != NULL && (next = strchr(next, ' ')) != NULL;)
        fields[field++] = strtoull(++next, NULL, 10);
    return field > PROCFS_START;
}

/* A server that sets its title pads it with NULs or blanks. */
struct procfs_text procfs_title(int pid)
{
    FILE *file = fopen(procfs_path(pid, "cmdline").text, "re");
    struct procfs_text title;
    size_t size = file != NULL ? fread(title.text, 1, sizeof title.text - 1, file) : 0;

    if (file != NULL)
        fclose(file);
    for (size_t i = 0; i < size; i++) {
        if (title.text[i] == '\0')
            title.text[i] = ' ';
    }
    while (size > 0 && title.text[size - 1] == ' ')
        size--;
    title.text[size] = '\0';
    return title;
}

bool procfs_thread_name(int pid, int tid, struct procfs_text *name)
{
    size_t length = read_whole(fopen(procfs_path(pid, "task/%d/comm", tid).text, "re"), name);

    if (length > 0)
        name->text[length - 1] = '\0';
    return length > 0;
}

bool procfs_leads_to(const char *path, const struct stat *file)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

int procfs_reopen(int handle)
{
    return open(procfs_path(PROCFS_SELF, "fd/%d", handle).text, O_RDONLY | O_CLOEXEC);
}

static uint64_t namespace_of(int pid)
{
    struct stat status;

    return stat(procfs_path(pid, "ns/pid").text, &status) == 0 ? status.st_ino : 0;
}

uint64_t procfs_own_namespace(void)
{
    return namespace_of(PROCFS_SELF);
}

/* After `unshare --pid` alone, /proc still numbers processes as the outer namespace does. */
static bool numbers_as_we_do(void)
{
    char text[DECIMAL_MAX] = "";
    uint64_t pid;

    return readlink("/proc/self", text, sizeof text - 1) > 0 && decimal_parse(text, &pid) != NULL &&
           pid == (uint64_t)getpid();
}

static enum procfs_presence read_start(int pid, uint64_t *start_ticks)
{
    uint64_t fields[PROCFS_FIELDS];
    bool readable = pid > 0 && numbers_as_we_do() &&
                    procfs_read_stat(fopen(procfs_path(pid, "stat").text, "re"), fields);

    *start_ticks = readable ? fields[PROCFS_START] : 0;
    if (!readable)
        return pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH) ? PROCFS_GONE : PROCFS_UNKNOWN;
    if ((fields[PROCFS_FLAGS] & TASK_EXITING) == 0)
        return PROCFS_PRESENT;
    return fields[PROCFS_THREADS] > 1 ? PROCFS_UNKNOWN : PROCFS_GONE;
}

/* The id that the process has for itself. */
static uint32_t innermost_pid(int pid)
{
    struct procfs_text ids = procfs_status(pid, "NSpid:");
    const char *last = strrchr(ids.text, '\t');
    uint64_t innermost;

    return decimal_parse(last != NULL ? last + 1 : ids.text, &innermost) != NULL
               ? (uint32_t)innermost
               : (uint32_t)pid;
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

/* What the time namespace of the process's children adds to times since boot, modulo 2^64. */
static uint64_t boot_offset_ns(int pid)
{
    struct procfs_text offset = procfs_value(procfs_path(pid, "timens_offsets").text, "boottime");
    char *rest;
    uint64_t seconds = strtoull(offset.text, &rest, 10);

    return seconds * NS_PER_SECOND + strtoull(rest, NULL, 10);
}

/* After a call of unshare, /proc no longer shows the offsets of the namespace that it is in. */
static bool has_offsets_of_children(int pid)
{
    struct stat own;

    return stat(procfs_path(pid, "ns/time").text, &own) != 0 ||
           procfs_leads_to(procfs_path(pid, "ns/time_for_children").text, &own);
}

static bool are_within(uint64_t left, uint64_t right, uint64_t distance)
{
    return left - right < distance || right - left < distance;
}

/* The kernel adds the offset, which may wrap, and then rounds down to a tick. The process may have
 * recorded its start before it entered its namespace. */
bool procfs_is_same_start(int pid, uint64_t seen_ticks, uint64_t own_ticks)
{
    if (seen_ticks == 0 || own_ticks == 0 || seen_ticks == own_ticks)
        return true;

    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK), own_ns = own_ticks * tick_ns;
    uint64_t unshifted_ns = seen_ticks * tick_ns - boot_offset_ns(PROCFS_SELF);

    return are_within(own_ns, unshifted_ns, tick_ns) ||
           are_within(own_ns, unshifted_ns + boot_offset_ns(pid), tick_ns) ||
           !has_offsets_of_children(pid);
}

static int search(const struct ledger_name *name)
{
    struct listing entry = listing_open(AT_FDCWD, "/proc");
    int found = 0;

    while (found == 0 && listing_next(&entry)) {
        if (entry.number > 0 && namespace_of(entry.number) == name->pid_namespace &&
            innermost_pid(entry.number) == name->pid)
            found = entry.number;
    }
    listing_close(&entry);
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

    if (presence == PROCFS_GONE || !procfs_is_same_start(candidate, start_ticks, name->start_ticks))
        return is_ours ? PROCFS_GONE : PROCFS_UNKNOWN;
    *pid = candidate;
    return presence;
}

uint64_t procfs_resident_bytes(int pid, uint64_t start_ticks)
{
    struct procfs_text sizes = procfs_value(procfs_path(pid, "statm").text, "");
    const char *second = strchr(sizes.text, ' ');
    uint64_t pages, found_ticks;

    if (second == NULL || decimal_parse(second + 1, &pages) == NULL ||
        read_start(pid, &found_ticks) == PROCFS_GONE || found_ticks == 0 || start_ticks == 0 ||
        !procfs_is_same_start(pid, found_ticks, start_ticks))
        return 0;
    return pages * (uint64_t)getpagesize();
}

void procfs_close_others(int kept)
{
    for (struct listing entry = listing_open(AT_FDCWD, procfs_path(PROCFS_SELF, "fd").text);
         listing_next(&entry);) {
        if (entry.number > STDERR_FILENO && entry.number != kept &&
            entry.number != dirfd(entry.stream))
            close(entry.number);
    }
}
