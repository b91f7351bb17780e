// expect: leak_here 2106 2
// Forbids its address space to grow, and lives on the heap that it has: it allocates from many new
// stacks, forks, and fills the heap until malloc fails. Then it lifts the limit.
#include "host.h"

#include <malloc.h>
#include <sys/resource.h>

DEFINE_LEAK_HERE(1053)

enum { HEAP = 16 << 20, BLOCK = 4000 };

static void fill_heap(void)
{
    void **newest = NULL, **block;
    size_t filled = 0;
    for (; (block = malloc(BLOCK)) != NULL; filled += BLOCK) {
        *block = newest;
        newest = block;
    }
    CHECK(errno == ENOMEM && filled > HEAP / 2);
    for (; newest != NULL; newest = block) {
        block = *newest;
        free(newest);
    }
}

int main(void)
{
    CHECK(mallopt(M_TOP_PAD, HEAP) == 1 && mallopt(M_TRIM_THRESHOLD, 2 * HEAP) == 1);
    CHECK(mallopt(M_MMAP_MAX, 0) == 1);
    void *volatile heap = malloc(1 << 20);
    free(heap);
    leak_here();

    struct rlimit before;
    CHECK(getrlimit(RLIMIT_AS, &before) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, before.rlim_max}) == 0);
    pid_t child = fork();
    fill_heap();
    if (child == 0)
        exit(0);
    churn_stacks(14);
    CHECK(exit_code(child) == 0);

    CHECK(setrlimit(RLIMIT_AS, &before) == 0);
    leak_here();
    return 0;
}
