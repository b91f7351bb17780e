/* Preloaded into nmt, it puts the time of day back an hour once the file `stepped` exists. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);

    if (clock == CLOCK_REALTIME && access("stepped", F_OK) == 0)
        now->tv_sec -= 3600;
    return result;
}
