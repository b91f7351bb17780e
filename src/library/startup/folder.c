#include "startup/folder.h"

#include "format/watched.h"
#include "startup/config.h"
#include "sys/complain.h"
#include "sys/entries.h"
#include "sys/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CLAIM_ATTEMPTS = 100 };

static struct stat opened;

static uid_t own_uid(void)
{
    return (uid_t)sys_call(SYS_geteuid);
}

int folder_open(void)
{
    struct stat status;

    if (sys_stat(AT_FDCWD, config.ledger_dir, &status, AT_SYMLINK_NOFOLLOW) &&
        S_ISLNK(status.st_mode) && status.st_uid != 0 && status.st_uid != own_uid())
        return -EACCES;

    int folder = sys_make_folder(config.ledger_dir, 0700);

    if (folder >= 0)
        sys_stat(folder, "", &opened, 0);
    return folder;
}

bool folder_is_usable_as(const char *path)
{
    struct stat status;

    return sys_stat(AT_FDCWD, path, &status, 0) && sys_is_same_file(&status, &opened) &&
           sys_call(SYS_faccessat, AT_FDCWD, path, R_OK | W_OK | X_OK) == 0;
}

void folder_scan(int folder, void (*visit)(const struct ledger_name *name, void *argument),
                 void *argument)
{
    static alignas(struct dirent64) char buffer[2 * CPU_LEAST_PAGE];
    struct entries entries = {folder, buffer, .capacity = sizeof buffer};
    struct ledger_name name;

    sys_call(SYS_lseek, folder, 0, SEEK_SET);
    for (const char *text; (text = entries_next(&entries)) != NULL;) {
        if (file_names_parse_ledger(text, &name))
            visit(&name, argument);
    }
}

static int open_ledger(int folder, const struct ledger_name *name, int access)
{
    static char text[FILE_NAMES_MAX];
    struct stat status;

    file_names_format_ledger(text, name);

    int fd = sys_open(folder, text, access | O_NOFOLLOW | O_NONBLOCK, 0);

    if (fd < 0 ||
        (sys_stat(fd, "", &status, 0) && S_ISREG(status.st_mode) && status.st_uid == own_uid()))
        return fd;
    sys_close(fd);
    return -EACCES;
}

int folder_open_ledger(int folder, const struct ledger_name *name)
{
    return open_ledger(folder, name, O_RDONLY);
}

struct ledger_header *folder_map_header(int folder, const struct ledger_name *name)
{
    int fd = open_ledger(folder, name, O_RDWR);

    if (fd < 0)
        return NULL;

    long page = sys_call(SYS_mmap, NULL, CPU_LEAST_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    sys_close(fd);
    if (page < 0)
        return NULL;
    if (sys_reserve((char *)page, CPU_LEAST_PAGE))
        return (struct ledger_header *)page;
    folder_unmap_header((struct ledger_header *)page);
    return NULL;
}

void folder_unmap_header(struct ledger_header *header)
{
    if (header != NULL)
        sys_call(SYS_munmap, header, CPU_LEAST_PAGE);
}

void folder_count_untracked_child(int folder, const struct ledger_name *name, bool was_tracked)
{
    struct ledger_header *header = folder_map_header(folder, name);

    if (header != NULL) {
        atomic_fetch_add(&header->events[LEDGER_UNTRACKED_CHILDREN], 1);
        atomic_fetch_sub(&header->gauges[LEDGER_CHILDREN], was_tracked);
    }
    folder_unmap_header(header);
}

static long set_lock(int folder, uint64_t byte, short type)
{
    struct flock lock = watched_lock(byte, type);

    return sys_call(SYS_fcntl, folder, F_OFD_SETLK, &lock);
}

bool folder_is_claimed(int folder, uint64_t byte)
{
    struct flock lock = watched_lock(byte, F_WRLCK);

    return sys_call(SYS_fcntl, folder, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

void folder_share(int folder, uint64_t byte)
{
    set_lock(folder, byte, F_RDLCK);
}

/* Read locks do not exclude each other, so two processes that claim at once both step back, and the
 * later to look again wins. */
long folder_claim(int folder, uint64_t byte)
{
    for (int tries = 0; tries < CLAIM_ATTEMPTS && !folder_is_claimed(folder, byte); tries++) {
        long result = set_lock(folder, byte, F_RDLCK);

        if (result < 0 || !folder_is_claimed(folder, byte))
            return result;
        set_lock(folder, byte, F_UNLCK);
    }
    return -EEXIST;
}

void folder_release(int folder, uint64_t byte)
{
    set_lock(folder, byte, F_UNLCK);
}

bool folder_is_unreported(int folder, const struct ledger_name *name)
{
    static char text[FILE_NAMES_MAX];
    struct stat status;

    file_names_format_ledger(text, name);
    return sys_stat(folder, text, &status, AT_SYMLINK_NOFOLLOW) && (status.st_mode & S_IWUSR) != 0;
}

bool folder_is_supervised(int folder, uint64_t run)
{
    static char text[FILE_NAMES_MAX];

    if (folder_is_claimed(folder, run + WATCHED_SUPERVISOR))
        return true;
    file_names_format_supervisor(text, run);

    int fd = sys_open(folder, text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);

    if (fd < 0)
        return false;

    bool locked = sys_call(SYS_flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;

    sys_close(fd);
    return locked;
}

static long copy_ledger(int from, int to)
{
    uint64_t used = 0;
    long result =
        sys_call(SYS_pread64, from, &used, sizeof used, offsetof(struct ledger_header, used));

    if (result < 0)
        return result;
    if (used > sys_file_size_limit())
        return -EFBIG;
    for (uint64_t left = used; left > 0; left -= (uint64_t)result) {
        if ((result = sys_call(SYS_sendfile, to, from, NULL, left)) <= 0)
            return result == 0 ? -EIO : result;
    }
    /* A thread that was already inside the tracker may have appended meanwhile. */
    result = sys_call(SYS_pwrite64, to, &used, sizeof used, offsetof(struct ledger_header, used));
    return result < 0 ? result : 0;
}

static long write_raw(int from, int output, const struct ledger_name *name)
{
    static char final[FILE_NAMES_MAX];
    static char partial[FILE_NAMES_MAX + sizeof ".part"];

    file_names_format_raw(final, name);
    stpcpy(stpcpy(partial, final), ".part");

    int to = sys_open(output, partial, O_WRONLY | O_CREAT | O_EXCL, 0600);

    if (to < 0)
        return to;

    long result = copy_ledger(from, to);

    sys_close(to);
    if (result == 0)
        result = sys_call(SYS_renameat, output, partial, output, final);
    if (result < 0)
        sys_call(SYS_unlinkat, output, partial, 0);
    return result;
}

void folder_move_to_output(int folder, const struct ledger_name *name)
{
    static char text[FILE_NAMES_MAX];
    int from = folder_open_ledger(folder, name);
    int output = from < 0 ? from : sys_make_folder(config.output, 0777);
    long result = output < 0 ? output : write_raw(from, output, name);

    file_names_format_ledger(text, name);
    if (result == 0) {
        sys_call(SYS_fchmod, from, S_IRUSR);
        sys_call(SYS_unlinkat, folder, text, 0);
    } else {
        complain("cannot write to ", config.output, ": ", complain_cause(result),
                 "; the ledger stays in ", config.ledger_dir, "/", text);
    }
    if (from >= 0)
        sys_close(from);
    if (output >= 0)
        sys_close(output);
}
