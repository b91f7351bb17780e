// expect: leak_here 1051 1
// Exits while one thread waits for any child, as a supervisor's reaper thread does. Its only child
// outlives it, so the wait must never return.
#include "host.h"

DEFINE_LEAK_HERE(1051)

static void *reap(void *unused)
{
    CHECK(wait(NULL) == -1);
    return unused;
}

int main(void)
{
    int lifeline[2];
    CHECK(pipe(lifeline) == 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        close(lifeline[1]);
        _exit((int)read(lifeline[0], &byte, 1));
    }
    pthread_t reaper;
    CHECK(child > 0 && pthread_create(&reaper, NULL, reap, NULL) == 0);
    leak_here();
    return 0;
}
