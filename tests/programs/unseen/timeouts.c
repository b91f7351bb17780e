/* A timer's handler jumps out of a loop that allocates, 50 times and at any instruction. Then 1,000
 * blocks of 1,000 bytes are kept. The blocks in the loop all come from glibc's thread cache. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static sigjmp_buf escape;
static void *volatile sink;

static void on_alarm(int number)
{
    siglongjmp(escape, number);
}

__attribute__((noinline)) static void keep(void)
{
    for (int i = 0; i < 1000; i++)
        sink = malloc(1000);
}

int main(void)
{
    signal(SIGALRM, on_alarm);
    for (volatile int round = 0; round < 50; round++) {
        if (sigsetjmp(escape, 1) != 0)
            continue;
        /* A jump may leave glibc's cache for one size in disorder, so each round has its own. */
        free(sink = malloc(24 + 16 * (size_t)round));
        ualarm(200, 0);
        for (;;)
            free(sink = malloc(24 + 16 * (size_t)round));
    }
    keep();
}
