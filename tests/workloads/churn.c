// malloc/free pairs from 256 distinct stacks, 24 or more frames deep, with 4,096 blocks live per
// thread. usage: churn THREADS PAIRS_PER_THREAD
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIVE = 4096, FORKS = 8, PADDING = 8, MAX_THREADS = 256 };
#define FRAME __attribute__((noipa))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static long pairs;
static void *descend(int levels, unsigned path, size_t size);

FRAME static void *left(int levels, unsigned path, size_t size)
{
    void *block = descend(levels, path, size);
    KEEP_FRAME();
    return block;
}

FRAME static void *right(int levels, unsigned path, size_t size)
{
    volatile char wider[40];
    wider[0] = 0;
    void *block = descend(levels, path, size + wider[0]);
    KEEP_FRAME();
    return block;
}

FRAME static void *descend(int levels, unsigned path, size_t size)
{
    void *block =
        levels == 0 ? malloc(size) : (path & 1 ? left : right)(levels - 1, path >> 1, size);
    KEEP_FRAME();
    return block;
}

FRAME static void churn(int padding)
{
    if (padding > 0) {
        churn(padding - 1);
        KEEP_FRAME();
        return;
    }
    void *live[LIVE] = {0};
    uint64_t state = 88172645463325252u;
    unsigned path = 0;
    for (long i = 0; i < pairs; i++) {
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        if (i % 8 == 0)
            path = state >> 40;
        void **slot = &live[state % LIVE];
        free(*slot);
        *slot = descend(FORKS, path, 16 + (state >> 20) % 240);
    }
    for (int i = 0; i < LIVE; i++)
        free(live[i]);
}

static void *run(void *unused)
{
    churn(PADDING);
    return unused;
}

int main(int argc, char **argv)
{
    int threads = argc == 3 ? atoi(argv[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return fputs("usage: churn THREADS PAIRS\n", stderr), 2;
    pairs = atol(argv[2]);
    pthread_t ids[MAX_THREADS];
    for (int i = 0; i < threads; i++)
        pthread_create(&ids[i], NULL, run, NULL);
    for (int i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    printf("%ld\n", pairs * threads);
    return 0;
}
