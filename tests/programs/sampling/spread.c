// spread KIB: holds about 16 KiB at each of 2,048 sites, which differ in their functions. Then it
// leaks KIB at one more, and again for each byte of its input.
#include "hosts/host.h"

#define KEEP_FRAME() __asm__ volatile("")

static void descend(int levels);

__attribute__((noipa)) static void left(int levels)
{
    descend(levels);
    KEEP_FRAME();
}

__attribute__((noipa)) static void right(int levels)
{
    descend(levels);
    KEEP_FRAME();
}

__attribute__((noipa)) static void descend(int levels)
{
    for (int i = 0; levels == 0 && i < 32; i++) {
        void *volatile block = malloc(500);
        CHECK(block != NULL);
    }
    if (levels > 0) {
        left(levels - 1);
        right(levels - 1);
    }
    KEEP_FRAME();
}

__attribute__((noipa)) static void leak(long kib)
{
    for (long i = 0; i < 4 * kib; i++) {
        void *volatile block = malloc(256);
        CHECK(block != NULL);
    }
}

int main(int count, char **arguments)
{
    char byte;

    CHECK(count == 2);
    descend(11);
    do {
        leak(atol(arguments[1]));
        CHECK(write(STDOUT_FILENO, "done\n", 5) == 5);
    } while (read(STDIN_FILENO, &byte, 1) == 1);
    return 0;
}
