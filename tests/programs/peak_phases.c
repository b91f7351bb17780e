// Each thread holds, in blocks of 1,000 bytes:
//
//                  at the peak   at the end   at most
//   before_peak              0            0     2,000
//   across_peak            500          100       500
//   during_peak          4,000            0     4,000
//   after_peak               0        3,000     3,000
//
// With THREADS of 0, main does the work and no thread is started.
// usage: peak_phases THREADS
#include "hosts/host.h"

enum { BLOCK = 1000, MAX_THREADS = 16 };

#define DEFINE_PHASE(name)                                                                         \
    __attribute__((noipa)) static void name(void **blocks, int count)                              \
    {                                                                                              \
        for (int i = 0; i < count; i++)                                                            \
            blocks[i] = malloc(BLOCK);                                                             \
    }

DEFINE_PHASE(before_peak)
DEFINE_PHASE(across_peak)
DEFINE_PHASE(during_peak)
DEFINE_PHASE(after_peak)

static pthread_barrier_t barrier;

static void release(void **blocks, int count)
{
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count; i++)
        free(blocks[i]);
    pthread_barrier_wait(&barrier);
}

static void *run_phases(void *unused)
{
    void *kept[500], *blocks[4000];

    before_peak(blocks, 2000);
    across_peak(kept, 500);
    release(blocks, 2000);
    during_peak(blocks, 4000);
    release(blocks, 4000);
    release(kept, 400);
    after_peak(blocks, 3000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MAX_THREADS];
    int count = argc == 2 ? atoi(argv[1]) : -1;

    CHECK(count >= 0 && count <= MAX_THREADS);
    CHECK(pthread_barrier_init(&barrier, NULL, count > 0 ? count : 1) == 0);
    if (count == 0)
        run_phases(NULL);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, run_phases, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
