/* Preloaded into nmt, it makes the time of day CLOCK_SECONDS. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *seconds = getenv("CLOCK_SECONDS");

    if (clock != CLOCK_REALTIME || seconds == NULL)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){.tv_sec = strtol(seconds, NULL, 10)};
    return 0;
}
