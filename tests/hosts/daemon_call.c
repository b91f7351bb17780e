// expect: leak_here 1040 1
// Calls daemon, whose fork and _exit stay inside libc, and outlives the process that was started.
// It keeps its standard streams, so that the test sees them close when it ends.
#include "host.h"

DEFINE_LEAK_HERE(1040)

int main(void)
{
    churn(100);
    CHECK(daemon(0, 1) == 0);
    alarm(20);
    usleep(200000);
    leak_here();
    return 0;
}
