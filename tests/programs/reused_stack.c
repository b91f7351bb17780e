/* Ends a thread with a stack of argv[1] bytes, and leaves one running that asked for argv[2].
 * Prints where glibc says that the second one's stack starts and ends. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *serve(void *stays)
{
    pthread_barrier_wait(&started);
    if (stays != NULL)
        pause();
    return NULL;
}

static pthread_t start(const char *size, void *stays)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, strtoul(size, NULL, 10));
    if (pthread_create(&thread, &attributes, serve, stays) != 0)
        abort();
    pthread_barrier_wait(&started);
    return thread;
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;

    if (argc != 3)
        return 2;
    pthread_barrier_init(&started, NULL, 2);
    pthread_join(start(argv[1], NULL), NULL);
    pthread_getattr_np(start(argv[2], argv), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    printf("%ju %ju\n", (uintmax_t)(uintptr_t)lowest, (uintmax_t)((uintptr_t)lowest + size));
    return 0;
}
