/* Calls _exit while a thread has a signal stack that is too small for a signal's frame. */
#include "hosts/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

enum { PAGE = 4096, TRADITIONAL_MINIMUM = 2048 };

DEFINE_LEAK_HERE(1000)

static pthread_barrier_t ready;

static void *wait_for_ever(void *argument)
{
    char *pages = mmap(NULL, 2UL * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED && mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) == 0);
    /* A kernel may refuse it. */
    sigaltstack(&(stack_t){.ss_sp = pages + PAGE, .ss_size = TRADITIONAL_MINIMUM}, NULL);
    pthread_barrier_wait(&ready);
    pause();
    return argument;
}

int main(void)
{
    pthread_t thread;

    leak_here();
    pthread_barrier_init(&ready, NULL, 2);
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    pthread_barrier_wait(&ready);
    _exit(3);
}
