// A plugin whose operator new gives blocks that free must never see, and which jumps to its delete.
#include <cstdlib>

__attribute__((noipa)) void *operator new(size_t size)
{
    char *header = static_cast<char *>(malloc(size + 24));

    return header + 24;
}

__attribute__((noipa)) void operator delete(void *block) noexcept
{
    free(static_cast<char *>(block) - 24);
}

extern "C" void *make()
{
    void *volatile block = operator new(40);
    return block;
}

extern "C" void drop(void *block)
{
    operator delete(block);
}
