// expect: leak_here 1048 1
// Confines itself through prctl, as OpenSSH does, then allocates from many new stacks and exits.
#include "seccomp.h"

DEFINE_LEAK_HERE(1048)

int main(void)
{
    churn(100);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &seccomp_filter) == 0);
    leak_here();
    churn_stacks(14);
    return 0;
}
