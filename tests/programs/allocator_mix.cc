// Calls each form of operator new 1,000 times, and deletes every other block. It prints how the
// sizes were rounded, which tells glibc from other allocators.
#include "hosts/host.h"

#include <malloc.h>
#include <new>

enum { ROUNDS = 1000, KINDS = 8 };

static const auto aligned = std::align_val_t(64);

extern "C" __attribute__((noipa)) void allocate_each_kind(void **blocks)
{
    blocks[0] = operator new(8);
    blocks[1] = operator new[](1);
    blocks[2] = operator new(300, std::nothrow);
    blocks[3] = operator new[](5000, std::nothrow);
    blocks[4] = operator new(100, aligned);
    blocks[5] = operator new[](512, aligned);
    blocks[6] = operator new(4096, aligned, std::nothrow);
    blocks[7] = operator new[](70000, aligned, std::nothrow);
}

static void delete_each_kind(void **blocks)
{
    operator delete(blocks[0], 8);
    operator delete[](blocks[1], 1);
    operator delete(blocks[2]);
    operator delete[](blocks[3]);
    operator delete(blocks[4], 100, aligned);
    operator delete[](blocks[5], 512, aligned);
    operator delete(blocks[6], aligned);
    operator delete[](blocks[7], aligned, std::nothrow);
}

int main()
{
    static void *blocks[ROUNDS][KINDS];

    for (auto &round : blocks)
        allocate_each_kind(round);
    for (int round = 1; round < ROUNDS; round += 2)
        delete_each_kind(blocks[round]);
    printf("%zu %zu\n", malloc_usable_size(blocks[0][0]), malloc_usable_size(blocks[0][3]));
    return 0;
}
