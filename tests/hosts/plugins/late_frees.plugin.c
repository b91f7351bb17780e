#include "hosts/host.h"

static void *for_destructor, *for_handler;

void free_with_library(void *in_destructor, void *in_handler)
{
    for_destructor = in_destructor;
    for_handler = in_handler;
}

static void handler(int status, void *block)
{
    CHECK(status == 0);
    free(*(void **)block);
}

// Registered ahead of the loader's own handler, so it runs after every destructor.
__attribute__((constructor)) static void constructor(void)
{
    CHECK(on_exit(handler, &for_handler) == 0);
}

__attribute__((destructor)) static void destructor(void)
{
    free(for_destructor);
}
