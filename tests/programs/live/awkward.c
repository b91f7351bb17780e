/* Says that it is ready, and waits for its input to end. Before that, by its argument:
 *   large        it allocates at 16,384 sites
 *   undumpable   it hides its memory and mappings from its own user */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void *volatile held;

__attribute__((noinline)) static void branch(int depth) // NOLINT(misc-no-recursion)
{
    if (depth == 0) {
        held = malloc(10);
    } else {
        branch(depth - 1);
        branch(depth - 1);
    }
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    char byte;

    if (argc != 2 || (strcmp(argv[1], "undumpable") == 0 && prctl(PR_SET_DUMPABLE, 0) != 0))
        return 1;
    branch(strcmp(argv[1], "large") == 0 ? 15 : 0);
    return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0;
}
