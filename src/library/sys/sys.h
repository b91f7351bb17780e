/* System calls that bypass libc: they set no errno, are no cancellation points, and cannot be
 * redefined by the host. A negative result is -errno. */
#ifndef NMT_SYS_SYS_H
#define NMT_SYS_SYS_H

#include "sys/compiler.h"
#include "sys/cpu.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
    cpu_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define sys_call(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

enum { SYS_POPULATE_WRITE = 23 }; /* for madvise, from Linux 5.14; older headers lack it */

/* Set once the host has put itself under a seccomp filter, which may answer any call with death.
 * From then on, make only those that malloc needs itself: anonymous mmap, and munmap. For
 * any other, ask filter.h. */
extern INTERNAL _Atomic bool sys_confined;

size_t sys_find_page(void);

static inline size_t sys_page(void)
{
    return (size_t)CPU_LARGEST_PAGE == CPU_LEAST_PAGE ? CPU_LEAST_PAGE : sys_find_page();
}

static inline uintptr_t sys_page_down(uintptr_t address)
{
    return address & -sys_page();
}

static inline uintptr_t sys_page_up(uintptr_t address)
{
    return sys_page_down(address + sys_page() - 1);
}

static inline int sys_open(int folder, const char *path, int flags, int mode)
{
    return (int)sys_call(SYS_openat, folder, path, flags | O_CLOEXEC, mode);
}

static inline void sys_close(int fd)
{
    sys_call(SYS_close, fd);
}

/* Closes every descriptor from `first` on. Calls no other object. */
void sys_close_from(int first);

/* As dup2, which not every processor has. */
static inline long sys_duplicate(int fd, int copy)
{
    return fd == copy ? copy : sys_call(SYS_dup3, fd, copy, 0);
}

/* Of `path` in `fd`, or of `fd` itself if `path` is empty. */
static inline bool sys_stat(int fd, const char *path, struct stat *status, int flags)
{
    *status = (struct stat){0};
    return sys_call(SYS_newfstatat, fd, path, status, flags | AT_EMPTY_PATH) == 0;
}

static inline bool sys_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline uint32_t sys_pid(void)
{
    return (uint32_t)sys_call(SYS_getpid);
}

extern char sys_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

/* Never true before glibc 2.32, which does not say. */
static inline bool sys_never_had_threads(void)
{
    return &sys_single_threaded != NULL && sys_single_threaded;
}

/* 0 if /proc does not say. */
unsigned sys_count_threads(void);

uint64_t sys_now_ns(void);
uint64_t sys_uptime_ns(void); /* never steps */

/* A signal may cut it short. */
void sys_sleep_ms(unsigned milliseconds);

/* Terminates the text. False if the link cannot be read or does not fit. */
bool sys_read_link(const char *path, char *text, size_t size);

/* Puts the working directory before a relative path. False if the result does not fit. */
bool sys_absolute_path(const char *path, char *absolute, size_t size);

/* Creates a folder and its parents, and opens it. Writes to `path`, but leaves it as it was. */
int sys_make_folder(char *path, int mode);

/* The size to which a file can grow without raising SIGXFSZ. */
uint64_t sys_file_size_limit(void);

/* Whether the word at `address` can be read now. */
bool sys_readable(uintptr_t address);

/* Gives the pages of a shared mapping their storage, so that no write to them raises SIGBUS. */
bool sys_reserve(char *pages, size_t size);

/* Through /proc, since a policy may refuse to make a page executable again after mprotect. */
bool sys_write_code(uintptr_t address, const void *code, size_t size);

/* As the kernel takes it. glibc's sigaction refuses the signals that it keeps for itself. */
struct sys_signal_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

enum { SYS_HAS_RESTORER = 0x04000000 };

/* Returns the old mask. Bit N-1 stands for signal N. */
uint64_t sys_signal_mask(int how, uint64_t signals);

#endif
