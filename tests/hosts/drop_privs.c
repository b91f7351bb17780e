// expect: leak_here 1009 1
// Moves to a directory where no file can be created, clears its environment, turns
// off dumpability and, if it started as root, becomes an unprivileged user.
#include "host.h"

#include <sys/prctl.h>

DEFINE_LEAK_HERE(1009)

enum { NOBODY = 65534 };

int main(void)
{
    churn(100);
    CHECK(chdir("/proc") == 0);
    CHECK(clearenv() == 0);
    if (geteuid() == 0) {
        // A restricted container may refuse the change or not map the id.
        CHECK(setgid(NOBODY) == 0 || errno == EPERM || errno == EINVAL);
        CHECK(setuid(NOBODY) == 0 || errno == EPERM || errno == EINVAL);
    }
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    churn(100);
    leak_here();
    CHECK(prctl(PR_GET_DUMPABLE) == 0);
    return 0;
}
