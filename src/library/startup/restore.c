#include "startup/restore.h"

#include "startup/config.h"
#include "startup/folder.h"
#include "sys/complain.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

static char final[FILE_NAMES_MAX], partial[FILE_NAMES_MAX + sizeof ".part"];
static char path[LEDGER_MAX_TEXT + FILE_NAMES_MAX];

static char *format_address(char *text, uintptr_t address)
{
    for (int shift = (63 - __builtin_clzl(address)) / 4 * 4; shift >= 0; shift -= 4)
        *text++ = "0123456789abcdef"[address >> shift & 15];
    *text = '\0';
    return text;
}

static void ask_kernel(uintptr_t start, size_t size, void *is_deleted)
{
    static const char mark[] = " (deleted)";
    static char link[64];

    format_address(stpcpy(format_address(stpcpy(link, "/proc/self/map_files/"), start), "-"),
                   start + size);
    if (sys_read_link(link, path, sizeof path) && strlen(path) > strlen(mark))
        *(bool *)is_deleted = strcmp(path + strlen(path) - strlen(mark), mark) == 0;
}

/* Under another root or other mounts, the ledger is merely out of sight. */
static bool is_deleted(void)
{
    struct stat status;

    stpcpy(stpcpy(stpcpy(path, config.ledger_dir), "/"), final);
    if (sys_call(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != -ENOENT)
        return false;

    bool result = folder_is_usable_as(config.ledger_dir);

    if (!result)
        ledger_writer_visit(ask_kernel, &result);
    return result;
}

struct copy {
    int fd;
    uint64_t left;
    long result; /* 0 or -errno */
};

static void copy_segment(uintptr_t start, size_t size, void *argument)
{
    struct copy *copy = argument;

    for (size_t done = 0; copy->result == 0 && done < size && copy->left > 0;) {
        long written = sys_call(SYS_write, copy->fd, start + done,
                                size - done < copy->left ? size - done : copy->left);

        if (written <= 0) {
            copy->result = written == 0 ? -EIO : written;
            return;
        }
        done += (size_t)written;
        copy->left -= (uint64_t)written;
    }
}

/* Returns the address of the header, or -errno. */
static long fill(int fd)
{
    uint64_t used = ledger_writer_header->used, limit = sys_file_size_limit();
    struct copy copy = {fd, used, used > limit ? -EFBIG : 0};

    sys_call(SYS_flock, fd, LOCK_SH);
    ledger_writer_visit(copy_segment, &copy);
    /* A scan appends its result. */
    if (copy.result == 0)
        copy.result =
            sys_call(SYS_ftruncate, fd, limit < LEDGER_MAX_SIZE ? limit : LEDGER_MAX_SIZE);
    if (copy.result < 0)
        return copy.result;

    long header =
        sys_call(SYS_mmap, NULL, CPU_LEAST_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    /* Other threads may have appended meanwhile. */
    if (header >= 0)
        ((struct ledger_header *)header)->used = used;
    return header;
}

static long write_copy(int folder)
{
    stpcpy(stpcpy(partial, final), ".part");

    int fd = sys_open(folder, partial, O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fd;

    long header = fill(fd);
    long result = header < 0 ? header : sys_call(SYS_renameat, folder, partial, folder, final);

    sys_close(fd);
    if (result == 0)
        return header;
    if (header >= 0)
        folder_unmap_header((struct ledger_header *)header);
    sys_call(SYS_unlinkat, folder, partial, 0);
    return result;
}

struct ledger_header *restore_ledger(const struct ledger_name *name)
{
    static _Atomic uint32_t user; /* an id, so that a fork leaves no child locked out */
    long header = 0;

    if (atomic_exchange(&user, name->pid) == name->pid)
        return NULL;
    file_names_format_ledger(final, name);
    if (is_deleted()) {
        int folder = folder_open();

        header = folder < 0 ? folder : write_copy(folder);
        if (folder >= 0)
            sys_close(folder);
    }
    if (header < 0)
        complain("the ledger of ", config.executable, " was deleted from ", config.ledger_dir,
                 " and cannot be put back: ", complain_cause(header), "; its report may be lost");
    user = 0;
    return header < 0 ? NULL : (struct ledger_header *)header;
}
