/* For the programs beside it. With THREADS, it brings libpthread where glibc has one. */
#include "hosts/host.h"

#include <sys/mman.h>

/* The mapping has the tracker look up its caller. */
void NAME(void)
{
    void *volatile block = malloc(100);

    CHECK(block != NULL);
    munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

#ifdef THREADS
static void *leave(void *unused)
{
    NAME();
    pthread_exit(unused);
}

static void *stay(void *unused)
{
    pause();
    return unused;
}

void start_threads(void)
{
    pthread_t thread;

    run_thread(leave, NULL);
    CHECK(pthread_create(&thread, NULL, stay, NULL) == 0);
}
#endif
