#include "sys/sys.h"

#include "format/decimal.h"
#include "sys/entries.h"
#include "sys/race_checkers.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { CLOSE_RANGE = 436 }; /* on every processor; older headers lack it */

enum { LOWEST_FD_LIMIT = 1024 };

_Atomic bool sys_confined;

void sys_close_from(int first)
{
    _Alignas(struct dirent64) char buffer[512] = "";

    if (sys_call(CLOSE_RANGE, first, ~0U, 0) == 0)
        return;
    /* Before Linux 5.9. These need no /proc, and make room for its folder. */
    for (int fd = first; fd < LOWEST_FD_LIMIT; fd++)
        sys_close(fd);

    int folder = sys_open(AT_FDCWD, "/proc/thread-self/fd", O_RDONLY | O_DIRECTORY, 0);
    struct entries entries = {folder, buffer, .capacity = sizeof buffer};
    uint64_t fd;

    for (const char *name; (name = entries_next(&entries)) != NULL;) {
        if (decimal_parse(name, &fd) != NULL && fd >= LOWEST_FD_LIMIT)
            sys_close((int)fd);
    }
    sys_close(folder);
}

unsigned sys_count_threads(void)
{
    struct stat status;

    if (load_relaxed(&sys_confined) || !sys_stat(AT_FDCWD, "/proc/self/task", &status, 0))
        return 0;
    return status.st_nlink > 2 ? (unsigned)status.st_nlink - 2 : 0;
}

size_t sys_find_page(void)
{
    static _Atomic size_t size;

    if (unlikely(load_relaxed(&size) == 0))
        store_relaxed(&size, getauxval(AT_PAGESZ));
    return load_relaxed(&size);
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};

    sys_call(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t sys_now_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t sys_uptime_ns(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

void sys_sleep_ms(unsigned milliseconds)
{
    struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000000L};

    sys_call(SYS_nanosleep, &pause, NULL);
}

bool sys_read_link(const char *path, char *text, size_t size)
{
    long length = sys_call(SYS_readlinkat, AT_FDCWD, path, text, size);

    if (length <= 0 || (size_t)length >= size)
        return false;
    text[length] = '\0';
    return true;
}

bool sys_absolute_path(const char *path, char *absolute, size_t size)
{
    size_t used = 0;

    if (path[0] != '/') {
        long length = sys_call(SYS_getcwd, absolute, size);

        if (length < 2)
            return false;
        used = length == 2 ? 1 : (size_t)length;
        absolute[used - 1] = '/';
        if (strncmp(path, "./", 2) == 0)
            path += 2;
    }
    if (strlen(path) >= size - used)
        return false;
    stpcpy(absolute + used, path);
    return true;
}

int sys_make_folder(char *path, int mode)
{
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

    if (fd != -ENOENT)
        return fd;
    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        sys_call(SYS_mkdirat, AT_FDCWD, path, mode);
        *slash = '/';
    }

    long made = sys_call(SYS_mkdirat, AT_FDCWD, path, mode);

    if (made < 0 && made != -EEXIST)
        return (int)made;
    return sys_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);
}

uint64_t sys_file_size_limit(void)
{
    struct rlimit limit = {0};

    sys_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur;
}

bool sys_readable(uintptr_t address)
{
    /* The kernel copies the set in before it rejects the operation, and so changes nothing. */
    return address >= CPU_LEAST_PAGE &&
           sys_call(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL;
}

bool sys_reserve(char *pages, size_t size)
{
    long result = sys_call(SYS_madvise, pages, size, SYS_POPULATE_WRITE);

    race_checkers_ignore((uintptr_t)pages, size);
    if (result != -EINVAL)
        return result == 0;
    /* Before Linux 5.14: have the kernel add zero to each page, which fails with EFAULT. */
    for (char *page = pages; page < pages + size; page += sys_page()) {
        if (sys_call(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                     FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
            return false;
    }
    return true;
}

uint64_t sys_signal_mask(int how, uint64_t signals)
{
    uint64_t old = 0;

    sys_call(SYS_rt_sigprocmask, how, &signals, &old, sizeof signals);
    return old;
}

bool sys_write_code(uintptr_t address, const void *code, size_t size)
{
    int memory = sys_open(AT_FDCWD, "/proc/self/mem", O_WRONLY, 0);

    if (memory < 0)
        return false;

    long written = sys_call(SYS_pwrite64, memory, code, size, address);

    sys_close(memory);
    return written == (long)size;
}
