/* Holds what its macros and its input say. Each line of input makes `on_request` keep 1 MiB more.
 * With REBUILT, every address and line moves, and helpers are inlined. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline, noipa))

#ifndef CACHE_BYTES
#define CACHE_BYTES (1 << 20)
#endif

#ifdef REBUILT
#line 500
#define HELPER static inline __attribute__((always_inline))
KEPT void padding(void)
{
    __asm__ volatile(".fill 3000, 1, 0x90");
}
#else
#define HELPER static KEPT
#endif

static void *volatile last;

HELPER void *xmalloc(size_t size)
{
    void *block = malloc(size);

    if (block == NULL)
        abort();
    return block;
}

HELPER char *xstrdup(const char *text)
{
    char *copy = strdup(text);

    if (copy == NULL)
        abort();
    return copy;
}

/* Two ways to the allocator, which are one site once this is hidden. */
static KEPT void *pool_get(size_t size)
{
    last = size < 2000 ? xmalloc(size) : calloc(1, size);
    return last;
}

static KEPT void load_table(void)
{
    for (volatile size_t size = 1000; size <= 2000; size += 1000)
        last = pool_get(size);
}

static KEPT void fill_cache(void)
{
    last = xmalloc(CACHE_BYTES);
}

static KEPT void keep_names(void)
{
    for (volatile int i = 0; i < 100; i++)
        last = xstrdup("name");
}

static KEPT void churn(void)
{
    for (volatile int i = 0; i < 100; i++) {
        last = malloc(1 << 20);
        free(last);
    }
}

static KEPT void descend(int levels);

HELPER void step(int levels)
{
    descend(levels - 1);
    last = NULL;
}

/* Deeper than the default depth. */
static KEPT void descend(int levels) /* NOLINT(misc-no-recursion) */
{
    if (levels > 0)
        step(levels);
    else
        last = malloc(50000);
    last = NULL;
}

static KEPT void on_request(void)
{
    last = xmalloc(1 << 20);
}

static KEPT void leak(size_t size)
{
    last = malloc(size);
}

int main(int argc, char **argv)
{
    char line[16];

    load_table();
    fill_cache();
    keep_names();
    churn();
    descend(40);
    if (argc > 1)
        leak(strtoul(argv[1], NULL, 10));
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IONBF, 0);
    while (fgets(line, sizeof line, stdin) != NULL) {
        on_request();
        puts("done");
    }
    return 0;
}
