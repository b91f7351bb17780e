// expect: leak_here 1030 1
// Stands in for a full disk: with a file size limit of zero, any write to a file raises
// SIGXFSZ. It makes many short-lived allocations and lets a child exit under the limit,
// then lifts it. It writes no file itself.
#include "host.h"

#include <signal.h>
#include <sys/resource.h>

DEFINE_LEAK_HERE(1030)

int main(void)
{
    struct rlimit before;
    CHECK(signal(SIGXFSZ, SIG_DFL) != SIG_ERR);
    CHECK(getrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max}) == 0);
    churn(100000);

    pid_t child = fork();
    if (child == 0) {
        churn(100);
        exit(0);
    }
    int code = exit_code(child);

    CHECK(setrlimit(RLIMIT_FSIZE, &before) == 0);
    CHECK(code == 0);
    leak_here();
    return 0;
}
