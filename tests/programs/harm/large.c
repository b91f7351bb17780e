/* Has 64 MB of static data and as much heap, and seals a page if the kernel can. As a service it
 * then goes into the background. Prints "ready", and waits for the end of its input.
 * usage: large service|init */
#include "hosts/host.h"

#include <sys/mman.h>

enum { SIZE = 64 << 20, MSEAL = 462 };

static char early[SIZE];

int main(int argc, char **argv)
{
    char *volatile late = memset(malloc(SIZE), 1, SIZE);

    syscall(MSEAL, mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096, 0);
    if (strcmp(argv[argc - 1], "service") == 0 && fork() != 0)
        exit(0);
    free(late);
    dprintf(STDOUT_FILENO, "ready\n");
    return (int)read(STDIN_FILENO, early, SIZE);
}
