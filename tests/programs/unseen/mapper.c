/* A library that keeps 1 MiB of a mapping of 3 MiB, and the 2 MiB stack of a thread. */
#include "hosts/host.h"

#include <pthread.h>
#include <sys/mman.h>

static const size_t MIB = 1 << 20;

static void *do_nothing(void *argument)
{
    return argument;
}

void work(void)
{
    char *mapping = mmap(NULL, 3 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(mapping != MAP_FAILED && munmap(mapping + MIB, 2 * MIB) == 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * MIB);
    pthread_attr_setguardsize(&attributes, 0);
    CHECK(pthread_create(&thread, &attributes, do_nothing, NULL) == 0);
}
