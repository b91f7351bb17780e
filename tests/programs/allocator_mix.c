// Calls each C allocation function 1,000 times, and keeps every other block. Blocks of 8 bytes lie
// closer together under other allocators than under glibc. It prints how the sizes were rounded,
// which tells glibc from other allocators.
#include "hosts/host.h"

#include <malloc.h>

enum { ROUNDS = 1000, KINDS = 8 };

__attribute__((noipa)) static void allocate_each_kind(void **blocks)
{
    void *volatile small = malloc(20);

    blocks[0] = malloc(8);
    blocks[1] = malloc(1);
    blocks[2] = calloc(3, 100);
    blocks[3] = realloc(small, 5000);
    blocks[4] = aligned_alloc(64, 128);
    blocks[5] = memalign(256, 512);
    CHECK(posix_memalign(&blocks[6], 4096, 4096) == 0);
    blocks[7] = reallocarray(NULL, 7, 10000);
}

int main(void)
{
    static void *blocks[ROUNDS][KINDS];

    for (int round = 0; round < ROUNDS; round++)
        allocate_each_kind(blocks[round]);
    for (int round = 1; round < ROUNDS; round += 2) {
        for (int kind = 0; kind < KINDS; kind++)
            free(blocks[round][kind]);
    }
    printf("%zu %zu\n", malloc_usable_size(blocks[0][0]), malloc_usable_size(blocks[0][3]));
    return 0;
}
