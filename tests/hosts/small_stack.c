// expect: leak_here 1016 1
// Runs a thread on a 16 KiB stack and uses 4 KiB of it. The thread's first allocation
// is the one pthread_getattr_np makes while holding the thread's own lock.
#include "host.h"

DEFINE_LEAK_HERE(1016)

static __attribute__((noinline)) void use_stack_and_leak(void)
{
    volatile char frame[4096];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = 1;
    leak_here();
    CHECK(frame[0] == 1);
}

static void *run(void *unused)
{
    pthread_attr_t attr;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    pthread_attr_destroy(&attr);
    use_stack_and_leak();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attr;
    size_t size = PTHREAD_STACK_MIN > 16384 ? PTHREAD_STACK_MIN : 16384;
    CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, size) == 0);
    CHECK(pthread_create(&thread, &attr, run, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    return 0;
}
