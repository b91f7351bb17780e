#include "base/signals.h"

void signals_prepare(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

sigset_t signals_block_stops(void)
{
    struct sigaction hangup;
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    /* nohup's ignored SIGHUP would be delivered to whoever waits for it once it was blocked. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    return stops;
}
