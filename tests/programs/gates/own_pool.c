/* Has an allocator of its own, over one mapping that is counted from the start. It takes the
 * megabytes that each line of input names, from that mapping or, after a '+', from a new one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static char *map(size_t size)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        abort();
    return pages;
}

int main(void)
{
    char *next = map(256 << 20), line[32];

    while (fgets(line, sizeof line, stdin) != NULL) {
        size_t size = strtoul(line, NULL, 10) << 20;

        if (*line == '+') {
            map(size);
        } else {
            memset(next, 1, size);
            next += size;
        }
        puts("done");
        fflush(stdout);
    }
    return 0;
}
