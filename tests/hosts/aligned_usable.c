// expect: leak_here 12828 5
// Uses every aligned allocation function, checks the alignment, and fills each block
// up to malloc_usable_size. One block of each kind is kept and one is freed.
#include "host.h"

#include <malloc.h>
#include <stdint.h>

static void use(void *volatile block, size_t alignment, size_t size, int keep)
{
    CHECK(block != NULL && (uintptr_t)block % alignment == 0);
    size_t usable = malloc_usable_size(block);
    CHECK(usable >= size);
    memset(block, 0xa5, usable);
    CHECK(malloc_usable_size(block) == usable);
    if (!keep)
        free(block);
}

__attribute__((noinline)) void leak_here(void)
{
    for (int keep = 0; keep < 2; keep++) {
        void *block = NULL;
        CHECK(posix_memalign(&block, 256, 1100) == 0);
        use(block, 256, 1100, keep);
        use(aligned_alloc(64, 1216), 64, 1216, keep);
        use(memalign(8192, 1300), 8192, 1300, keep);
        use(valloc(1020), 4096, 1020, keep);
        use(pvalloc(8192), 4096, 8192, keep);
    }
}

int main(void)
{
    void *block = NULL;
    volatile size_t bad_alignment = 24;
    CHECK(posix_memalign(&block, bad_alignment, 100) == EINVAL);
    CHECK(malloc_usable_size(NULL) == 0);
    leak_here();
    return 0;
}
