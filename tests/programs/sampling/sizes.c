// sizes [threads|fork]: allocates blocks far below, near and above a mean of 16 KiB, and frees
// every other one. With an argument, four threads or a child do the same work too.
#include "hosts/host.h"

#include <pthread.h>
#include <sys/wait.h>

#define SITE(name, count, allocation)                                                              \
    __attribute__((noipa)) static void name(void)                                                  \
    {                                                                                              \
        for (int i = 0; i < (count); i++) {                                                        \
            void *volatile block = (allocation);                                                   \
            CHECK(block != NULL);                                                                  \
            if (i % 2 == 0)                                                                        \
                free(block);                                                                       \
        }                                                                                          \
    }

SITE(tiny, 200000, malloc(24))
SITE(mixed, 20000, calloc(1, 1 + i % 1999))
SITE(third_of_mean, 2000, aligned_alloc(64, 5504))
SITE(near_mean, 2000, malloc(11500))
SITE(just_below_mean, 2000, malloc(16383))
SITE(at_mean, 200, malloc(16384))
SITE(large, 50, malloc(1 << 20))
SITE(grown, 4000, realloc(malloc(3000), 9000))
SITE(shrunk, 4000, realloc(malloc(20000), 2000))

static void *work(void *unused)
{
    tiny();
    mixed();
    third_of_mean();
    near_mean();
    just_below_mean();
    at_mean();
    large();
    grown();
    shrunk();
    return unused;
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    int thread_count = strcmp(mode, "threads") == 0 ? 4 : 0;
    pthread_t threads[4];
    int status;

    work(NULL);
    for (int i = 0; i < thread_count; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < thread_count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    if (strcmp(mode, "fork") == 0 && fork() == 0)
        work(NULL);
    else if (strcmp(mode, "fork") == 0)
        CHECK(wait(&status) > 0 && status == 0);
    return 0;
}
