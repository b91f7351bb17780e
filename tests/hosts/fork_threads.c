// expect: leak_here 1003 1
// Forks repeatedly while other threads allocate. Each child allocates too, which
// glibc supports, so it hangs on any lock inherited in the held state.
#include "host.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

DEFINE_LEAK_HERE(1003)

static atomic_bool stop;

static void *keep_allocating(void *unused)
{
    while (!stop)
        churn(100);
    return unused;
}

int main(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, keep_allocating, NULL) == 0);
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            churn(200);
            _exit(0);
        }
        CHECK(exit_code(child) == 0);
    }
    stop = 1;
    for (int i = 0; i < 2; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    leak_here();
    return 0;
}
