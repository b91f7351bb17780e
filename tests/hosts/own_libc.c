// expect: leak_here 1031 1
// Defines functions of libc itself, as bash does getenv. They work only between the start and the
// end of main, and they allocate, so nobody may call them from malloc, at start or at exit.
#include "host.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

DEFINE_LEAK_HERE(1031)

static volatile int calls_expected;

static void note_call(void)
{
    CHECK(calls_expected-- > 0);
    churn(1);
}

char *getenv(const char *name)
{
    note_call();
    return strcmp(name, "SHELL") == 0 ? "mine" : NULL;
}

int open(const char *path, int flags, ...)
{
    note_call();
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, 0);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    note_call();
    return syscall(SYS_write, fd, bytes, size);
}

int close(int fd)
{
    note_call();
    return (int)syscall(SYS_close, fd);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    note_call();
    return (void *)syscall(SYS_mmap, address, size, protection, flags, fd, offset);
}

int main(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "getenv") == (void *)getenv);
    calls_expected = 5;
    const char *shell = getenv("SHELL");
    CHECK(shell != NULL && strcmp(shell, "mine") == 0);
    int fd = open("/dev/null", O_WRONLY);
    CHECK(write(fd, "x", 1) == 1 && close(fd) == 0);
    CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    CHECK(calls_expected == 0);

    churn_stacks(12);
    leak_here();
    return 0;
}
