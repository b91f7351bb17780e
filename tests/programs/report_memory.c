/* Holds known amounts of every kind of memory. Each argument is a step; `wait` reads a line. */
#include <nmt.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static void

enum { KB = 1 << 10, MB = 1 << 20 };

static void *volatile kept;
static char *table;
static nmt_arena *arena;

static void *map(size_t size, int protection) __attribute__((always_inline));
static inline void *map(size_t size, int protection)
{
    kept = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (kept == MAP_FAILED)
        abort();
    return kept;
}

SITE reserve_table(void)
{
    table = map((size_t)64 * MB, PROT_NONE);
}

SITE commit_more(void)
{
    static size_t next;

    if (mprotect(table + next, (size_t)4 * MB, PROT_READ | PROT_WRITE) != 0)
        abort();
    memset(table + next, 1, (size_t)4 * MB);
    next += (size_t)8 * MB;
}

SITE load_config(void)
{
    kept = malloc((size_t)100 * KB);
}

SITE fill_cache(void)
{
    nmt_tag_push("Cache");
    kept = malloc((size_t)200 * KB);
    map((size_t)2 * MB, PROT_READ);
    nmt_tag_pop();
}

SITE take_block(char *block)
{
    nmt_arena_alloc(arena, block, KB);
}

SITE open_pool(void)
{
    arena = nmt_arena_create("Pool");
    nmt_arena_push(arena);

    char *chunk = malloc(MB);

    map((size_t)3 * MB, PROT_READ | PROT_WRITE);
    nmt_tag_pop();
    for (size_t i = 0; i < 30; i++)
        take_block(chunk + i * KB);
    nmt_arena_free(arena, chunk);
    kept = chunk;
}

static pthread_barrier_t started;

static void *idle(void *unused)
{
    pthread_barrier_wait(&started);
    pause();
    return unused;
}

SITE start_worker(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_barrier_init(&started, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, MB);
    if (pthread_create(&thread, &attributes, idle, NULL) != 0)
        abort();
    pthread_barrier_wait(&started);
}

static void wait_for_line(void)
{
    char byte;

    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

/* Never holds more than one mapping, of which the middle is committed or not. */
SITE churn(void)
{
    for (;;) {
        char *pages = map((size_t)3 * MB, PROT_NONE);

        if (mprotect(pages + MB, MB, PROT_READ) != 0 || munmap(pages, (size_t)3 * MB) != 0)
            abort();
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {
        {"reserve", reserve_table}, {"commit", commit_more}, {"config", load_config},
        {"cache", fill_cache},      {"pool", open_pool},     {"worker", start_worker},
        {"wait", wait_for_line},    {"churn", churn},
    };

    for (int i = 1; i < argc; i++) {
        for (size_t j = 0; j < sizeof steps / sizeof *steps; j++) {
            if (strcmp(argv[i], steps[j].name) == 0)
                steps[j].run();
        }
    }
    return 0;
}
