/* Loses nothing while it moves blocks with realloc, starts threads and takes signals. At the end of
 * the input it checks that each signal that was sent has arrived. */
#include "leaks.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

enum { CHILDREN = 16 };

static atomic_int ending;
static atomic_long received;

static void *move_table(void *unused)
{
    void **table = calloc(CHILDREN, sizeof *table);
    unsigned seed = 1;

    for (int i = 0; i < CHILDREN; i++)
        keep_at(table + i, 100);
    scrub();
    while (!ending) {
        void **moved = realloc(table, CHILDREN * sizeof *table + (rand_r(&seed) % 64) * 5000UL);

        CHECK(moved != NULL);
        table = moved;
        free(*table);
        keep_at(table, rand_r(&seed) % 9000);
    }
    for (int i = 0; i < CHILDREN; i++)
        free(table[i]);
    free((void *)table);
    return unused;
}

static void *hold_briefly(void *given)
{
    void *volatile own = malloc(50);

    free(given);
    free(own);
    return NULL;
}

static void *start_threads(void *unused)
{
    for (pthread_t thread; !ending; pthread_join(thread, NULL))
        CHECK(pthread_create(&thread, NULL, hold_briefly, malloc(60)) == 0);
    return unused;
}

static void count_signal(int signal)
{
    (void)signal;
    received++;
}

static void *send_signals(void *unused)
{
    long sent = 0;

    for (; !ending; sent++) {
        raise(SIGRTMIN);
        CHECK(received == sent + 1);
    }
    return unused;
}

int main(void)
{
    void *(*const bodies[])(void *) = {move_table, start_threads, send_signals};
    pthread_t threads[3];

    signal(SIGRTMIN, count_signal);
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, bodies[i], NULL) == 0);
    await_scan();
    ending = 1;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
