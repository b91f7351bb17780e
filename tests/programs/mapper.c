/* Makes the calls that standard input lists, one a line: a letter and four numbers, in pages of a
 * window that the kernel will not choose for anything else. Answers "?" with "ok". */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MREMAP_FIXED
#define MREMAP_MAYMOVE 1
#define MREMAP_FIXED 2
void *mremap(void *old, size_t old_size, size_t size, int flags, ...);
#endif

#define PAGE ((size_t)getpagesize())
#define AT(page) ((char *)0x200000000000 + (page)*PAGE)
#define FRAME __attribute__((noipa)) static

enum { FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED };

FRAME int map_a(long first, size_t size, int protection)
{
    return mmap(AT(first), size, protection, FLAGS, -1, 0) != MAP_FAILED;
}

FRAME int map_b(long first, size_t size, int protection)
{
    return mmap(AT(first), size, protection, FLAGS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

FRAME int remap(long first, size_t size, long to, long pages)
{
    int flags = to == first ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;

    return mremap(AT(first), size, pages * PAGE, flags, AT(to)) != MAP_FAILED;
}

static int call(char letter, const long number[4])
{
    size_t size = number[1] * PAGE - number[0] % 7; /* the kernel rounds it up */

    switch (letter) {
    case 'a':
        return map_a(number[0], size, (int)number[2]);
    case 'b':
        return map_b(number[0], size, (int)number[2]);
    case 'r':
        return remap(number[0], size, number[2], number[3]);
    case 'p':
        return mprotect(AT(number[0]), size, (int)number[2]) == 0;
    case 'u':
        return munmap(AT(number[0]), size) == 0;
    case 'x': /* calls that fail change nothing */
        return munmap(AT(number[0]) + 1, size) != 0 && mprotect(AT(number[0]) + 1, size, 0) != 0;
    default:
        return puts("ok") >= 0 && fflush(stdout) == 0;
    }
}

int main(void)
{
    char line[128];

    while (fgets(line, sizeof line, stdin) != NULL) {
        long number[4];
        char *rest = line + 1;

        for (int i = 0; i < 4; i++)
            number[i] = strtol(rest, &rest, 10);
        if (!call(line[0], number)) {
            perror(line);
            return 1;
        }
    }
    return 0;
}
