// expect: leak_here 1019 1
// Expects to own its signals and children: no handler is installed, blocked signals
// sent to the process wait for it, a sleep is not interrupted and no child exists.
#include "host.h"

#include <signal.h>
#include <time.h>

DEFINE_LEAK_HERE(1019)

static void send_and_collect(int sig)
{
    sigset_t set, old;
    sigemptyset(&set);
    sigaddset(&set, sig);
    CHECK(sigprocmask(SIG_BLOCK, &set, &old) == 0);
    CHECK(kill(getpid(), sig) == 0);
    churn(10);
    usleep(1000);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0, 0}) == sig);
    CHECK(sigprocmask(SIG_SETMASK, &old, NULL) == 0);
}

int main(void)
{
    churn(100);
    for (int sig = 1; sig <= SIGRTMAX; sig++) {
        struct sigaction action;
        if (sigaction(sig, NULL, &action) == 0)
            CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }

    static const int common[] = {SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGPROF};
    for (size_t i = 0; i < sizeof common / sizeof *common; i++)
        send_and_collect(common[i]);
    for (int sig = SIGRTMIN; sig <= SIGRTMAX; sig++)
        send_and_collect(sig);

    CHECK(nanosleep(&(struct timespec){0, 100000000}, NULL) == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    leak_here();
    return 0;
}
