/* A parent that leaks slowly, a worker that leaks twice as fast, and large workers that come and
 * go. It runs until its input ends. */
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 10, VISIT_TICKS = 25 };

static void *volatile held;

static int goes_on(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, TICK_MS) == 0;
}

__attribute__((noinline)) static void leak(size_t size)
{
    held = malloc(size);
}

__attribute__((noinline)) static void visit(void)
{
    held = malloc(50 << 20);
    for (int i = 0; i < VISIT_TICKS && goes_on(); i++)
        continue;
}

int main(void)
{
    pid_t worker = fork();

    for (int tick = 0; goes_on(); tick++) {
        leak(worker == 0 ? 2000 : 1000);
        if (worker != 0 && tick % (2 * VISIT_TICKS) == 0 && fork() == 0) {
            visit();
            return 0;
        }
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
