// Captures under SIGPROF at 5 kHz, while threads allocate, read the clock, dlopen and exit. Prints
// how many captures there were, and how many ended where libgcc says that a thread starts.
// usage: profiled CAPTURES
#define _GNU_SOURCE
#include <nmt.h>

#include <assert.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROOM = 128, THREADS = 3, PERIOD_NS = 200000, BLOCKS = 64 };

static atomic_long captures, reached;
static void *entry_point;
static sigset_t profiling;

static void sample(int number, siginfo_t *information, void *context)
{
    void *addresses[ROOM];
    int end;
    int count = nmt_capture(context, addresses, ROOM, &end);

    (void)number, (void)information;
    captures++;
    reached += count > 0 && end == NMT_COMPLETE && addresses[count - 1] == entry_point;
}

static void *find_entry_point(void *unused)
{
    void *addresses[ROOM];

    entry_point = addresses[backtrace(addresses, ROOM) - 1];
    return unused;
}

static void churn(void)
{
    void *volatile blocks[BLOCKS];
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(1 + (size_t)now.tv_nsec * i % 4096);
    for (size_t i = 0; i < BLOCKS; i++)
        free(blocks[i]);
}

static void *work(void *leaves_early)
{
    pthread_sigmask(SIG_UNBLOCK, &profiling, NULL);
    for (int round = 0; round < 100; round++) {
        void *library = dlopen("libm.so.6", RTLD_LAZY);

        assert(library != NULL);
        for (int i = 0; i < 300; i++)
            churn();
        dlclose(library);
    }
    if (leaves_early != NULL)
        pthread_exit(NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_sigaction = sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    long wanted = strtol(argv[argc - 1], NULL, 10);
    pthread_t threads[THREADS];
    timer_t timer;

    pthread_create(&threads[0], NULL, find_entry_point, NULL);
    pthread_join(threads[0], NULL);
    // The kernel would give every signal to this thread, which only waits.
    sigemptyset(&profiling);
    sigaddset(&profiling, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &profiling, NULL);
    sigaction(SIGPROF, &action, NULL);
    // A timer of CPU time fires no faster than the kernel's tick.
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, PERIOD_NS}, {0, PERIOD_NS}}, NULL);
    while (captures < wanted) {
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, work, i == 0 ? threads : NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    printf("%ld %ld\n", captures, reached);
}
