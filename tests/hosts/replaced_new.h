// Replaces plain operator new and delete, with blocks that free would reject. The standard has
// the array, nothrow and sized forms call these two.
#include "host.h"

#include <new>

enum { HEADER = 16 };

static volatile int news, deletes;

// NOLINTBEGIN(misc-definitions-in-headers): a replacement may not be inline
__attribute__((noipa)) void *operator new(size_t size)
{
    char *block = static_cast<char *>(malloc(HEADER + size));
    CHECK(block != nullptr);
    news = news + 1;
    return block + HEADER;
}

__attribute__((noipa)) void operator delete(void *block) noexcept
{
    deletes = deletes + 1;
    if (block != nullptr)
        free(static_cast<char *>(block) - HEADER);
}
// NOLINTEND(misc-definitions-in-headers)

static inline void check_replaced_new()
{
    news = deletes = 0;
    void *volatile block = operator new(10);
    operator delete(block);
    block = operator new[](20);
    operator delete[](block);
    block = operator new(30, std::nothrow);
    operator delete(block, 30);
    block = operator new[](40, std::nothrow);
    operator delete[](block, 40);
    CHECK(news == 4 && deletes == 4);
}
