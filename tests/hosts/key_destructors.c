// expect: leak_here 206600 200
// Allocates and frees in the last round of key destructors, after which nothing more is called for
// the thread. Every other thread has never allocated before.
#include "host.h"

#include <stdint.h>

DEFINE_LEAK_HERE(1033)

static pthread_key_t key;

static void destroy(void *value)
{
    uintptr_t round = (uintptr_t)value;
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        CHECK(pthread_setspecific(key, (void *)(round + 1)) == 0);
        return;
    }
    free(leak_here());
    leak_here();
}

static void *run(void *allocate_early)
{
    if (allocate_early != NULL)
        churn(10);
    CHECK(pthread_setspecific(key, (void *)1) == 0);
    return NULL;
}

int main(void)
{
    CHECK(pthread_key_create(&key, destroy) == 0);
    for (int i = 0; i < 200; i++)
        run_thread(run, i % 2 ? &key : NULL);
    return 0;
}
