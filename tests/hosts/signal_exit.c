// expect: leak_here 1015 1
// Ends with _exit from a timer signal's handler, usually in the middle of malloc or
// free, so no exit handler runs. Twenty children do it first, then the parent.
#include "host.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

DEFINE_LEAK_HERE(1015)

static void on_timer(int sig)
{
    _exit(sig == SIGALRM ? 0 : 1);
}

static _Noreturn void allocate_until_timer(void)
{
    struct itimerval soon = {.it_value.tv_usec = 2000};
    CHECK(signal(SIGALRM, on_timer) != SIG_ERR);
    CHECK(setitimer(ITIMER_REAL, &soon, NULL) == 0);
    for (;;)
        churn(1000);
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            allocate_until_timer();
        }
        CHECK(exit_code(child) == 0);
    }
    leak_here();
    allocate_until_timer();
}
