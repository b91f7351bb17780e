// expect: leak_here 2072 2
// Adopts orphans, as an init process does. It must hear of its one child and of nothing else,
// neither when the child exits nor when it exits itself.
#include "host.h"

#include <sys/prctl.h>

DEFINE_LEAK_HERE(1036)

static void on_stray_child(int sig)
{
    CHECK(sig != SIGCHLD);
}

int main(void)
{
    sigset_t signals;
    siginfo_t info;
    CHECK(getpid() == 1 || prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    CHECK(sigprocmask(SIG_BLOCK, &signals, NULL) == 0);

    pid_t child = fork();
    leak_here();
    if (child == 0)
        exit(0);
    CHECK(sigwaitinfo(&signals, &info) == SIGCHLD && info.si_pid == child);
    CHECK(exit_code(child) == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);

    CHECK(signal(SIGCHLD, on_stray_child) != SIG_ERR);
    CHECK(sigprocmask(SIG_UNBLOCK, &signals, NULL) == 0);
    return 0;
}
