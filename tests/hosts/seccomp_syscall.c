// expect: leak_here 1049 1
// Confines itself through syscall, as libseccomp does, then allocates from many new stacks.
#include "seccomp.h"

DEFINE_LEAK_HERE(1049)

int main(void)
{
    churn(100);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &seccomp_filter) == 0);
    leak_here();
    churn_stacks(14);
    return 0;
}
