/* A thread with a fiber is gone, by "exit" or by "fork", and a later one gets its stack.
 * Says "ready" and then its process id. */
#define _GNU_SOURCE
#include <nmt.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 4096 };

static sem_t arrived;

static void own_fiber(const char *name)
{
    static struct nmt_registers never_saved;
    char fiber_name[32];

    pthread_setname_np(pthread_self(), name);
    snprintf(fiber_name, sizeof fiber_name, "of %s", name);
    nmt_fiber_register_saved(fiber_name, &never_saved, malloc(STACK_SIZE), STACK_SIZE);
}

static void *leave(void *name)
{
    own_fiber(name);
    sem_post(&arrived);
    return NULL;
}

static void *stay(void *name)
{
    leave(name);
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    bool forks = argc > 1 && strcmp(argv[1], "fork") == 0;
    pthread_t earlier, later;

    sem_init(&arrived, 0, 0);
    own_fiber("first");
    pthread_create(&earlier, NULL, forks ? stay : leave, "earlier");
    sem_wait(&arrived);
    if (!forks)
        pthread_join(earlier, NULL);
    else if (fork() != 0)
        return wait(NULL) < 0;
    pthread_create(&later, NULL, stay, "later");
    sem_wait(&arrived);
    printf("%s\n%d\n", later == earlier ? "ready" : "the stack was not reused", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
