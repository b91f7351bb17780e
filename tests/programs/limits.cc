// Under a limit on the tag "cache": fills it with new, and says how each form then fails.
#include "nmt.h"

#include <cstdio>
#include <new>

struct Page {
    char bytes[100000];
};

struct alignas(256) AlignedPage {
    char bytes[102400];
};

static Page *volatile newest;

static void make_room()
{
    delete newest;
    std::set_new_handler(nullptr);
}

template <class Type> static int fill()
{
    int count = 0;
    try {
        nmt_scoped_tag tag("cache");
        for (; count < 100; count++)
            newest = reinterpret_cast<Page *>(new Type);
    } catch (const std::bad_alloc &) {
        std::printf("bad_alloc after %d\n", count);
    }
    return count;
}

int main()
{
    fill<Page>();
    fill<AlignedPage>();
    {
        nmt_scoped_tag tag("cache");
        Page *volatile quiet = new (std::nothrow) Page;
        std::printf("nothrow %s\n", quiet == nullptr ? "null" : "block");
        std::set_new_handler(make_room);
        newest = new Page;
        std::printf("handler made room\n");
    }
    newest = new Page;
    std::printf("untagged is free\n");
}
