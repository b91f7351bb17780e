/* Holds memory in the way that its argument names, prints the id of the process to look at, and
 * waits for its standard input to close. Each case's memory is AMOUNT bytes, unless it says. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    MIB = 1 << 20,
    AMOUNT = 16 * MIB,
    THREADS = 4,
    ACCESS = PROT_READ | PROT_WRITE
};
#define FRAME __attribute__((noipa))

static char zeroed[AMOUNT];
static pthread_barrier_t filled;

FRAME static char *fill(void *memory, size_t size)
{
    if (memory == NULL || memory == MAP_FAILED)
        abort();
    return memset(memory, 1, size);
}

FRAME static void peek(const volatile char *memory, size_t size)
{
    for (size_t i = 0; i < size; i += PAGE)
        (void)memory[i];
}

static void *map_raw(void *place, size_t size, int flags)
{
    return (void *)syscall(SYS_mmap, place, size, ACCESS, flags | MAP_ANONYMOUS, -1, 0);
}

static void *map(size_t size, int flags)
{
    return mmap(NULL, size, ACCESS, flags | MAP_ANONYMOUS, -1, 0);
}

static void wait_for_input(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    exit(0);
}

/* The kernel makes one mapping of the first three. The last is aligned like a heap of glibc's. */
FRAME static void raw(void)
{
    fill(malloc(AMOUNT), AMOUNT);
    fill(map_raw(NULL, AMOUNT, MAP_PRIVATE), AMOUNT);
    fill(map(AMOUNT, MAP_PRIVATE), AMOUNT);
    fill(map_raw(NULL, AMOUNT, MAP_SHARED), AMOUNT);

    uintptr_t wide = (uintptr_t)map_raw(NULL, 128 * MIB, MAP_PRIVATE);

    fill((void *)((wide | (64 * MIB - 1)) + 1), AMOUNT);
}

FRAME static void kinds(void)
{
    int file = open("da\033ta\xff", O_RDWR | O_CREAT, 0600);

    if (ftruncate(file, AMOUNT) != 0)
        abort();
    fill(mmap(NULL, AMOUNT, ACCESS, MAP_SHARED, file, 0), AMOUNT);
    fill((void *)syscall(SYS_mmap, NULL, AMOUNT, ACCESS, MAP_PRIVATE, file, 0), AMOUNT);
    fill(map(AMOUNT, MAP_SHARED), AMOUNT);
    fill(zeroed, AMOUNT);
    fill(aligned_alloc(MIB, AMOUNT), AMOUNT);
}

/* Of four times as much, and of a terabyte, only AMOUNT is ever written. */
FRAME static void zeros(void)
{
    char *huge = map(2 * AMOUNT, MAP_PRIVATE);

    madvise(huge, 2 * AMOUNT, MADV_HUGEPAGE);
    peek(huge, 2 * AMOUNT);
    fill(huge, AMOUNT);
    peek(map(AMOUNT, MAP_PRIVATE), AMOUNT);
    peek(calloc(1, AMOUNT), AMOUNT);
    peek(map((size_t)1 << 40, MAP_PRIVATE | MAP_NORESERVE), PAGE);
}

FRAME static void fill_stack(void)
{
    char frame[AMOUNT / THREADS];

    fill(frame, sizeof frame);
}

/* Keeps 1 in 16 of 80 MiB, which is more than one of glibc's heaps. */
FRAME static void thin_out(void)
{
    enum { SIZE = 256, COUNT = 80 * MIB / SIZE };
    void **blocks = malloc(COUNT * sizeof *blocks);

    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = fill(malloc(SIZE), SIZE);
    for (size_t i = 0; i < COUNT; i++) {
        if (i % 16 != 0)
            free(blocks[i]);
    }
    free(blocks);
}

static void *work(void *is_first)
{
    if (is_first != NULL)
        thin_out();
    else
        fill(malloc(PAGE), PAGE);
    fill_stack();
    pthread_barrier_wait(&filled);
    pause();
    return NULL;
}

static void start(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, AMOUNT / 2);
    if (pthread_create(&thread, &attributes, body, argument) != 0)
        abort();
}

static void threads(void)
{
    pthread_barrier_init(&filled, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        start(work, i == 0 ? &filled : NULL);
    pthread_barrier_wait(&filled);
}

FRAME static void on_top(void)
{
    fill(malloc(2000), 2000);
}

/* Blocks of 8 bytes fill their pages. One block above the others keeps those that were freed. */
FRAME static void top(void)
{
    void *blocks[AMOUNT / PAGE];

    for (size_t i = 0; i < AMOUNT / 32; i++)
        fill(malloc(8), 8);
    for (size_t i = 0; i < AMOUNT / PAGE; i++)
        blocks[i] = fill(malloc(PAGE), PAGE);
    on_top();
    for (size_t i = 0; i < AMOUNT / PAGE; i++)
        free(blocks[i]);
}

/* The inherited mapping has data, pages of zeros (1 MiB) and the zero page. */
FRAME static void forked(void)
{
    char *mapping = fill(map(3 * AMOUNT, MAP_PRIVATE), AMOUNT + MIB);

    memset(mapping + AMOUNT, 0, MIB);
    peek(mapping, 3 * AMOUNT);
    fill(zeroed, AMOUNT);
    for (size_t i = 0; i < AMOUNT / PAGE; i++)
        fill(malloc(PAGE), PAGE);
    if (fork() != 0)
        _exit(wait(NULL) < 0);
    fill(malloc(AMOUNT), AMOUNT);
}

static void *churn_for_ever(void *unused)
{
    void *blocks[64] = {0};

    for (unsigned i = 0;; i++) {
        size_t size = 1 + (i * 2654435761U >> (12 + i % 13));

        free(blocks[i % 64]);
        blocks[i % 64] = fill(malloc(size), size);
        munmap(fill(map(size, MAP_PRIVATE), size), size);
    }
    return unused;
}

static void churn(void)
{
    start(churn_for_ever, NULL);
}

static void *outlive(void *unused)
{
    fill(malloc(AMOUNT), AMOUNT);
    wait_for_input();
    return unused;
}

static void leaderless(void)
{
    start(outlive, NULL);
    pthread_exit(NULL);
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"raw", raw},
        {"kinds", kinds},
        {"zeros", zeros},
        {"threads", threads},
        {"thin_out", thin_out},
        {"top", top},
        {"forked", forked},
        {"churn", churn},
        {"leaderless", leaderless},
        {"undumpable", undumpable},
    };

    /* So that Yama lets nmt look, and huge pages come only where they are asked for. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (argc > 1 && strcmp(argv[1], "zeros") != 0)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc > 1 && strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            wait_for_input();
        }
    }
    return 2;
}
