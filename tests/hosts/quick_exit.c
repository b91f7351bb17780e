// expect: leak_here 1039 1
// Ends with quick_exit, which runs its own handlers, but no destructors, and flushes nothing.
#include "host.h"

DEFINE_LEAK_HERE(1039)

static void *block;

static void handler(void)
{
    free(block);
}

__attribute__((destructor)) static void destructor(void)
{
    _exit(1);
}

int main(void)
{
    CHECK(at_quick_exit(handler) == 0);
    CHECK(fputs("must stay in the buffer", stdout) >= 0);
    block = leak_here();
    leak_here();
    quick_exit(0);
}
