/* Threads allocate, map memory and end in each way, and then it prints "hello". They race only if
 * there is an argument. */
#include "hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

enum { ROUNDS = 4, THREADS = 4 };

static int races;
static volatile int shared;

__attribute__((noinline)) static void race(void)
{
    shared++;
}

static void *work(void *exits)
{
    for (size_t i = 0; i < 100; i++) {
        void *volatile block = realloc(malloc(100 + i), 300);

        free(block);
    }
    CHECK(munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096) == 0);
    if (races)
        race();
    if (exits != NULL)
        pthread_exit(NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    races = argc > 1;
    /* The first pthread_exit loads libgcc_s, which two threads at once would seem to race for. */
    CHECK(pthread_create(threads, NULL, work, argv) == 0 && pthread_join(*threads, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work, i % 2 ? argv : NULL) == 0);
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_join(threads[i], NULL) == 0);
    }
    CHECK(dlclose(dlopen("libm.so.6", RTLD_NOW)) == 0);

    pid_t child = fork();

    if (child == 0)
        exit(0);
    exit_code(child);
    puts("hello");
    return 0;
}
