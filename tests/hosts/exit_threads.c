// expect: leak_here 1037 1
// Calls exit from a thread other than main, while others allocate from ever new stacks.
#include "host.h"

#include <semaphore.h>

DEFINE_LEAK_HERE(1037)

enum { THREADS = 3 };

static sem_t started;

static void *keep_allocating(void *unused)
{
    churn(1);
    sem_post(&started);
    for (;;) {
        churn_stacks(10);
        usleep(100);
    }
    return unused;
}

static void *leave(void *unused)
{
    for (int i = 0; i < THREADS; i++)
        CHECK(sem_wait(&started) == 0);
    leak_here();
    exit(0);
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK(sem_init(&started, 0, 0) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, keep_allocating, NULL) == 0);
    run_thread(leave, NULL);
    return 1;
}
