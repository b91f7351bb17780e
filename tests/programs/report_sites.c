/* Known sites and a known peak, for the tests of reports. With the argument "wait" it then says
 * "ready" and waits for its input to end; with "fork" a child allocates too. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept[8];

static inline __attribute__((always_inline)) void inlined_helper(int slot)
{
    kept[slot] = malloc(100 << 10);
}

static __attribute__((noinline)) void hold_large(void)
{
    inlined_helper(0);
}

static __attribute__((noinline)) void hold_small(void)
{
    kept[1] = malloc(40);
}

static __attribute__((noinline)) void copy_text(const char *volatile text)
{
    kept[2] = strdup(text);
}

static __attribute__((noinline)) void spike(void)
{
    kept[3] = malloc(1 << 20);
    free(kept[3]);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    char byte;

    hold_large();
    spike();
    hold_small();
    copy_text("1234567");
    if (strcmp(mode, "wait") == 0)
        return write(STDOUT_FILENO, "ready\n", 6) < 0 || read(STDIN_FILENO, &byte, 1) < 0;
    if (strcmp(mode, "fork") == 0 && fork() == 0)
        hold_small();
    wait(NULL);
    return 0;
}
