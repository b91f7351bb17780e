#include "proc/liveness.h"

#include "base/clock.h"
#include "proc/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum { TURN_ATTEMPTS = 2000, PAUSE_NS = 200 * 1000, LOCK_ATTEMPTS = 3 };

static void release(int descriptor, off_t byte)
{
    (void)fcntl(descriptor, F_OFD_SETLK,
                &(struct flock){.l_type = F_UNLCK, .l_start = byte, .l_len = 1});
}

bool liveness_claim(int descriptor, off_t byte)
{
    struct flock ours = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    struct flock rival = {.l_type = F_WRLCK, .l_start = byte, .l_len = 1};

    if (fcntl(descriptor, F_OFD_SETLK, &ours) != 0 || fcntl(descriptor, F_OFD_GETLK, &rival) != 0 ||
        rival.l_type == F_UNLCK || rival.l_len != 1)
        return true;
    release(descriptor, byte);
    return false;
}

/* The only test for a flock is to take one, which looks like the process to any other reader. So
 * readers take turns. A stopped reader holds up the rest for well under a second. */
static void take_turn(int descriptor)
{
    /* An uneven pause, so that two readers do not stay in step. */
    for (int attempt = 0; attempt < TURN_ATTEMPTS && !liveness_claim(descriptor, 0); attempt++)
        nanosleep(&(struct timespec){.tv_nsec = (long)(clock_ns(CLOCK_MONOTONIC) % PAUSE_NS)},
                  NULL);
}

/* Tests more than once, since libnmt.so does not take turns when it looks for ledgers to prune. */
static bool is_shared_lock_held(int descriptor)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
            return false;
        /* Someone has an exclusive lock, so the process cannot have its shared one. */
        if (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
            return false;
        flock(descriptor, LOCK_UN);
    }
    return true;
}

static bool is_origin_alive(int copy)
{
    struct recovery *recovery = recovery_open(copy);
    bool is_alive = recovery != NULL;

    recovery_close(recovery);
    return is_alive;
}

bool liveness_is_held(int descriptor)
{
    if (recovery_is_copy(descriptor))
        return is_origin_alive(descriptor);
    take_turn(descriptor);
    bool held = is_shared_lock_held(descriptor);

    flock(descriptor, LOCK_UN);
    release(descriptor, 0);
    return held;
}
