// expect: leak_here 1038 1
// Frees blocks in an atexit handler, in its own destructor, and in the destructor and the exit
// handler of a library that it is linked with. None of those is a leak.
#include "host.h"

DEFINE_LEAK_HERE(1038)

void free_with_library(void *in_destructor, void *in_handler);

static void *for_handler, *for_destructor;

static void handler(void)
{
    free(for_handler);
}

__attribute__((destructor)) static void destructor(void)
{
    free(for_destructor);
    leak_here();
}

int main(void)
{
    for_handler = leak_here();
    for_destructor = leak_here();
    CHECK(atexit(handler) == 0);
    free_with_library(leak_here(), leak_here());
    return 0;
}
