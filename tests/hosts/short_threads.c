// expect: leak_here 4216000 4000
// Starts 4,000 short threads, eight at a time. Each leaks one block, and frees one that a thread
// which has ended allocated. Its address space must not grow with the number of threads.
#include "host.h"

#include <malloc.h>

DEFINE_LEAK_HERE(1054)

enum { AT_ONCE = 8, ROUNDS = 500, ALLOWED_GROWTH = 32 << 20 };

static void *hand_over(void *slot)
{
    leak_here();
    free(*(void **)slot);
    *(void **)slot = leak_here();
    return NULL;
}

static long address_space(void)
{
    long pages;
    FILE *statm = fopen("/proc/self/statm", "r");
    CHECK(statm != NULL && fscanf(statm, "%ld", &pages) == 1);
    fclose(statm);
    return pages * getpagesize();
}

int main(void)
{
    void *slots[AT_ONCE] = {0};
    pthread_t threads[AT_ONCE];
    long warm = 0;

    CHECK(mallopt(M_ARENA_MAX, 1) == 1); // each arena reserves 64 MiB
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_create(&threads[i], NULL, hand_over, &slots[i]) == 0);
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
        if (round == 10)
            warm = address_space();
    }
    CHECK(address_space() - warm < ALLOWED_GROWTH);
    for (int i = 0; i < AT_ONCE; i++)
        free(slots[i]);
    return 0;
}
