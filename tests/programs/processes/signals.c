/* Prints its id, and then the number of each signal that it gets, until SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t awaited;
    int signal = 0;

    sigfillset(&awaited);
    sigdelset(&awaited, SIGTSTP);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    while (signal != SIGTERM && sigwait(&awaited, &signal) == 0)
        dprintf(STDOUT_FILENO, "%d\n", signal);
    return 7;
}
