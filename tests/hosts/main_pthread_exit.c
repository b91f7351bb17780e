// expect: leak_here 1021 1
// Leaves main through pthread_exit, so the process ends when its last thread does.
// By then /proc/self/exe and /proc/self/maps no longer describe the program.
#include "host.h"

DEFINE_LEAK_HERE(1021)

static pthread_t main_thread;

static void *outlive_main(void *unused)
{
    CHECK(pthread_join(main_thread, NULL) == 0);
    usleep(20000);
    leak_here();
    return unused;
}

int main(void)
{
    pthread_t thread;
    main_thread = pthread_self();
    CHECK(pthread_create(&thread, NULL, outlive_main, NULL) == 0);
    pthread_exit(NULL);
}
