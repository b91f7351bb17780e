/* usage: random_calls SEED. Mixes glibc's allocation calls and settings, and loses nothing. */
#include "programs/leaks/leaks.h"

#include <malloc.h>
#include <pthread.h>

enum { SLOTS = 200, CALLS = 1500, THREADS = 3 };

static void *volatile kept[SLOTS];

static size_t below_power(int bits)
{
    return (size_t)random() % ((size_t)2 << random() % bits);
}

static void change_setting(void)
{
    static const int settings[][2] = {{M_MMAP_THRESHOLD, 24}, {M_TRIM_THRESHOLD, 24},
                                      {M_TOP_PAD, 22},        {M_MMAP_MAX, 16},
                                      {M_MXFAST, 7},          {M_ARENA_MAX, 2}};
    const int *setting = settings[(size_t)random() % (sizeof settings / sizeof *settings)];

    mallopt(setting[0], (int)below_power(setting[1]));
}

static void *replace(void *block)
{
    size_t size = below_power(23), alignment = (size_t)8 << random() % 21;
    long way = random() % 12;

    if (way >= 8)
        return way == 8 ? reallocarray(block, 3, size / 3) : realloc(block, size);
    free(block);
    switch (way) {
    case 0:
        return malloc(size);
    case 1:
        return calloc(1, size);
    case 2:
        return aligned_alloc(alignment, size);
    case 3:
        return memalign(alignment, size);
    case 4:
        return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
    case 5:
        return valloc(size);
    case 6:
        return pvalloc(size);
    default:
        return NULL;
    }
}

static void *mix(void *unused)
{
    for (int call = 0; call < CALLS; call++) {
        long slot = random() % SLOTS;

        kept[slot] = replace(kept[slot]);
        if (random() % 200 == 0)
            change_setting();
        if (random() % 500 == 0)
            malloc_trim(below_power(20));
    }
    return unused;
}

int main(int argc, char **argv)
{
    static void *volatile moved[2];

    CHECK(argc == 2);
    srandom((unsigned)strtoul(argv[1], NULL, 10));
    /* mremap keeps a chunk's offset in its mapping, but not its alignment. */
    moved[0] = realloc(aligned_alloc(2 << 20, 2 << 20), 8 << 20);
    moved[1] = realloc(aligned_alloc(64 << 10, 1 << 20), 4 << 20);
    CHECK(moved[0] != NULL && moved[1] != NULL);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;

        CHECK(pthread_create(&thread, NULL, mix, NULL) == 0 && pthread_join(thread, NULL) == 0);
        mix(NULL);
    }
    await_scan();
    return 0;
}
