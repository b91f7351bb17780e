// Much of one thing. usage: scale stacks|blocks|threads|brief-threads COUNT, each of which leaves a
// block live for each of COUNT; or scale steady THREADS, which runs until it is sent SIGTERM; or
// scale empty COUNT, which frees a block of each of COUNT stacks, says "ready" and reads its input.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define FRAME __attribute__((noipa))
#define KEEP_FRAME(mark) __asm__ volatile("# " mark ::: "memory")

enum { STACK_LEVELS = 22, THREAD_LEVELS = 6, STEADY_LEVELS = 12, STEADY_BLOCKS = 20000 };

static pthread_barrier_t all_started;
static volatile sig_atomic_t is_stopping;

static void check(int condition)
{
    if (!condition) {
        perror("scale");
        exit(1);
    }
}

// Each of the low `levels` bits of `path` chooses a call site.
FRAME static void *allocate(int levels, unsigned long path, size_t size)
{
    void *block;

    if (levels == 0) {
        block = malloc(size);
        check(block != NULL);
    } else if (path & 1) {
        block = allocate(levels - 1, path >> 1, size);
        KEEP_FRAME("odd");
    } else {
        block = allocate(levels - 1, path >> 1, size);
        KEEP_FRAME("even");
    }
    return block;
}

static void *visit_sites(void *barrier)
{
    for (unsigned path = 0; path < 1 << THREAD_LEVELS; path++)
        free(allocate(THREAD_LEVELS, path, 100));
    allocate(0, 0, 16);
    if (barrier != NULL)
        pthread_barrier_wait(barrier);
    return NULL;
}

// Replaces random blocks, which earlier threads allocated, and a mapping.
static void *replace_blocks(void *argument)
{
    static _Atomic unsigned seeds;
    void **blocks = argument;
    unsigned seed = ++seeds;
    size_t size = (1 + rand_r(&seed) % 64) << 12;
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (int i = 0; i < STEADY_BLOCKS; i++) {
        void **slot = &blocks[rand_r(&seed) % STEADY_BLOCKS];

        free(*slot);
        *slot = allocate(STEADY_LEVELS, rand_r(&seed), 8 + rand_r(&seed) % 1000);
    }
    check(mapping != MAP_FAILED && munmap(mapping, size) == 0);
    return NULL;
}

// Thread i is given `argument` plus i strides.
static void run_threads(long count, void *(*work)(void *), void *argument, size_t stride)
{
    pthread_t *threads = calloc(count, sizeof *threads);

    check(threads != NULL);
    for (long i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, work, (char *)argument + i * stride) == 0);
    for (long i = 0; i < count; i++)
        check(pthread_join(threads[i], NULL) == 0);
    free(threads);
}

static void stop(int number)
{
    is_stopping = number;
}

static void run_steadily(long threads)
{
    void **blocks = calloc(threads * STEADY_BLOCKS, sizeof *blocks);

    check(blocks != NULL && signal(SIGTERM, stop) != SIG_ERR);
    while (!is_stopping)
        run_threads(threads, replace_blocks, blocks, STEADY_BLOCKS * sizeof *blocks);
    free(blocks);
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? atol(argv[2]) : 0;
    const char *mode = count > 0 ? argv[1] : "";

    if (strcmp(mode, "stacks") == 0 || strcmp(mode, "blocks") == 0) {
        for (long i = 0; i < count; i++)
            allocate(mode[0] == 's' ? STACK_LEVELS : 2, i, 16);
    } else if (strcmp(mode, "empty") == 0) {
        for (long i = 0; i < count; i++)
            free(allocate(STACK_LEVELS, i, 16));
        check(puts("ready") >= 0 && fflush(stdout) == 0);
        while (getchar() != EOF)
            continue;
    } else if (strcmp(mode, "threads") == 0) {
        check(pthread_barrier_init(&all_started, NULL, count) == 0);
        run_threads(count, visit_sites, &all_started, 0);
    } else if (strcmp(mode, "brief-threads") == 0) {
        for (long i = 0; i < count; i += 4)
            run_threads(4, visit_sites, NULL, 0);
    } else if (strcmp(mode, "steady") == 0) {
        run_steadily(count);
    } else {
        return fputs("usage: scale stacks|blocks|threads|brief-threads|steady|empty COUNT\n",
                     stderr),
               2;
    }
    return 0;
}
