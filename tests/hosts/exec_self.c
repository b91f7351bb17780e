// expect: leak_here 1006 1
// Survives a failed exec, then replaces itself twice under the same process id.
// The signal mask must carry over exactly; only the last image leaks.
#include "host.h"

#include <signal.h>

DEFINE_LEAK_HERE(1006)

int main(int argc, char **argv)
{
    sigset_t mask;
    churn(100);
    if (argc == 1) {
        sigemptyset(&mask);
        sigaddset(&mask, SIGHUP);
        CHECK(sigprocmask(SIG_SETMASK, &mask, NULL) == 0);
        CHECK(execl("/dev/null/missing", "missing", (char *)NULL) == -1 && errno == ENOTDIR);
        churn(100);
    }

    CHECK(sigprocmask(SIG_SETMASK, NULL, &mask) == 0);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        CHECK((sigismember(&mask, sig) == 1) == (sig == SIGHUP));

    if (argc == 1 || strcmp(argv[1], "last") != 0)
        CHECK(execl("/proc/self/exe", argv[0], argc == 1 ? "middle" : "last", (char *)NULL) != -1);
    leak_here();
    return 0;
}
