/* Forks COUNT workers that all exit at one moment, or with `queue` one after another. Prints the
 * longest time in seconds from a worker's call of exit to its end, and then the time of its own
 * call, on CLOCK_MONOTONIC.
 * usage: exit_herd COUNT [queue] */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Returns the time until the last has ended. */
static double run_workers(long count)
{
    int start[2], ready[2];
    char byte;

    if (pipe(start) != 0 || pipe(ready) != 0)
        abort();
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            void *volatile block = malloc(1000);

            close(start[1]);
            close(ready[1]);
            _exit(block == NULL || read(start[0], &byte, 1) != 0);
        }
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1) != 0)
        abort();

    double began = now();

    close(start[1]);
    while (wait(NULL) > 0)
        continue;
    close(start[0]);
    close(ready[0]);
    return now() - began;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1, at_once = argc > 2 ? 1 : count;
    double longest = 0;

    for (long done = 0; done < count; done += at_once) {
        double seconds = run_workers(at_once);

        longest = seconds > longest ? seconds : longest;
    }
    printf("%f %f\n", longest, now());
    return 0;
}
