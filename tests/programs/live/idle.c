/* Holds 100 blocks of 1000 bytes, says so, and waits for its input to end. */
#include <stdlib.h>
#include <unistd.h>

static void *volatile held;

__attribute__((noinline)) static void hold_while_idle(void)
{
    held = malloc(1000);
}

int main(void)
{
    char byte;

    for (int i = 0; i < 100; i++)
        hold_while_idle();
    return write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0;
}
