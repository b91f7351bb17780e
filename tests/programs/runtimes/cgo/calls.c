/* The C half of stacks.go. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void called(int depth);
void waiting(void);

static void *volatile kept;

void keep(size_t size)
{
    kept = malloc(size);
}

void call_back(int depth, size_t size)
{
    if (depth < 0)
        waiting();
    else
        called(depth);
    keep(size);
}

/* The last block has no goroutine, though the thread has had one. */
static void *run_thread(void *unused)
{
    called(1);
    keep(99999);
    return unused;
}

void on_own_thread(size_t size)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run_thread, NULL) == 0)
        pthread_join(thread, NULL);
    keep(size);
}

void wait_for_input(size_t size)
{
    char byte;

    while (read(STDIN_FILENO, &byte, 1) > 0)
        keep(size);
}
