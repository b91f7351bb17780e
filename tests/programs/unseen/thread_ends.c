/* Starts threads, and ends them in each way that there is. Each function whose name begins with
 * `keep` leaves one stack mapped; the others leave none. */
#include "hosts/host.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>
#include <time.h>

#define SITE __attribute__((noipa)) static void

static _Atomic pid_t running;
static sem_t may_end;

static void *returns(void *waits)
{
    running = gettid();
    if (waits != NULL)
        sem_wait(&may_end);
    return NULL;
}

static void *exits(void *unused)
{
    running = gettid();
    pthread_exit(unused);
}

static void *detaches(void *unused)
{
    CHECK(pthread_detach(pthread_self()) == 0);
    return returns(unused);
}

static int returns_int(void *waits)
{
    returns(waits);
    return -7;
}

static void await_end(void)
{
    while (running == 0 || tgkill(getpid(), running, 0) == 0)
        sched_yield();
    running = 0;
}

#define START(routine, argument)                                                                   \
    pthread_t thread;                                                                              \
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0)

#define START_C11(argument)                                                                        \
    thrd_t thread;                                                                                 \
    CHECK(thrd_create(&thread, returns_int, argument) == thrd_success)

SITE keep_returned(void)
{
    START(returns, NULL);
    await_end();
}

SITE keep_exited(void)
{
    START(exits, NULL);
    await_end();
}

SITE keep_c11(void)
{
    START_C11(NULL);
    await_end();
}

SITE keep_after_failed_join(void)
{
    START(returns, &may_end);
    CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY);
    CHECK(pthread_cancel(thread) == 0);
    await_end();
}

SITE keep_running_detached(void)
{
    START_C11(&may_end);
    CHECK(thrd_detach(thread) == thrd_success);
}

SITE join(int way)
{
    struct timespec never = {.tv_sec = INT_MAX};

    START(returns, NULL);
    await_end();
    CHECK(way != 0 || pthread_join(thread, NULL) == 0);
    CHECK(way != 1 || pthread_tryjoin_np(thread, NULL) == 0);
    CHECK(way != 2 || pthread_timedjoin_np(thread, NULL, &never) == 0);
    CHECK(way != 3 || pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &never) == 0);
    CHECK(way != 4 || pthread_detach(thread) == 0);
}

SITE join_c11(int way)
{
    int result = 0;

    START_C11(NULL);
    await_end();
    CHECK(way != 5 || (thrd_join(thread, &result) == thrd_success && result == -7));
    CHECK(way != 6 || thrd_detach(thread) == thrd_success);
}

SITE detach_early(int way)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    if (way <= 8)
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    CHECK(pthread_create(&thread, &attributes,
                         way == 8   ? exits
                         : way == 9 ? detaches
                                    : returns,
                         &may_end) == 0);
    CHECK(way != 10 || pthread_detach(thread) == 0);
    CHECK(way != 11 || (pthread_detach(thread) == 0 && pthread_cancel(thread) == 0));
    CHECK(way == 8 || way == 11 || sem_post(&may_end) == 0);
    await_end();
}

/* argv[1] is the way in which the last thread is let go: the next one would reuse its stack. With
 * argv[2], all keys are taken after the first thread, and their number is printed. */
int main(int argc, char **argv)
{
    int way = atoi(argv[1]);
    int keys = 0;

    sem_init(&may_end, 0, 0);
    keep_returned();
    for (pthread_key_t key; argc > 2 && pthread_key_create(&key, NULL) == 0;)
        keys++;
    printf("%d\n", keys);
    keep_exited();
    keep_c11();
    keep_after_failed_join();
    if (way < 5)
        join(way);
    else if (way < 7)
        join_c11(way);
    else if (way < 12)
        detach_early(way);
    else
        keep_running_detached();
}
