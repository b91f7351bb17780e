/* Allocates on two threads until it is killed, from ever new stacks so that the ledger keeps
 * growing. The file named by its argument counts, for each thread, the calls that have returned. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCK = 24, LEVELS = 10, MOST_BLOCKS = 1 << 20 };

static _Thread_local void *volatile held;

__attribute__((noinline)) static void hold(void)
{
    held = malloc(BLOCK);
}

/* Each bit of `path` picks one of two calls. */
/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(uint64_t path, int level)
{
    if (level == 0) {
        hold();
        __asm__ volatile("");
    } else if (path & 1) {
        descend(path >> 1, level - 1);
        __asm__ volatile("nop");
    } else {
        descend(path >> 1, level - 1);
        __asm__ volatile("nop; nop");
    }
}

static void *allocate(void *counter)
{
    volatile uint64_t *returned = counter;

    for (; *returned < MOST_BLOCKS; ++*returned)
        descend(*returned / 16, LEVELS);
    pause();
    return NULL;
}

int main(int argc, char **argv)
{
    int file = argc > 1 ? open(argv[1], O_RDWR) : -1;
    uint64_t *counters =
        mmap(NULL, 2 * sizeof *counters, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t thread;

    if (counters == MAP_FAILED || pthread_create(&thread, NULL, allocate, &counters[1]) != 0)
        return 1;
    allocate(&counters[0]);
    return 0;
}
