/* Preloaded, it makes /proc look like gVisor's, which has no pagemap. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);

    int mode = va_arg(rest, int);

    va_end(rest);
    if (strcmp(basename(path), "pagemap") != 0)
        return (int)syscall(SYS_openat, folder, path, flags, mode);
    errno = ENOENT;
    return -1;
}
