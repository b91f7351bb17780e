#include "proc/liveness.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum { TURN_ATTEMPTS = 2000, PAUSE_NS = 200 * 1000, LOCK_ATTEMPTS = 3 };

/* Locks of this kind are independent of flock. */
static struct flock turn_lock(short type)
{
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
}

static void set_turn(int descriptor, short type)
{
    struct flock lock = turn_lock(type);

    (void)fcntl(descriptor, F_OFD_SETLK, &lock);
}

/* The only test for a flock is to take one, which looks like the process to any other reader. So
 * readers take turns. A read-only descriptor cannot take a write lock: each announces itself with a
 * read lock, and backs off if it then sees another's. A stopped reader holds up the rest for well
 * under a second. */
static void take_turn(int descriptor)
{
    for (int attempt = 0; attempt < TURN_ATTEMPTS; attempt++) {
        struct flock rival = turn_lock(F_WRLCK);

        set_turn(descriptor, F_RDLCK);
        if (fcntl(descriptor, F_OFD_GETLK, &rival) != 0 || rival.l_type == F_UNLCK)
            return;
        set_turn(descriptor, F_UNLCK);
        /* An uneven pause, so that two readers do not stay in step. */
        nanosleep(&(struct timespec){.tv_nsec = (long)(clock_ns(CLOCK_MONOTONIC) % PAUSE_NS)},
                  NULL);
    }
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

bool liveness_is_held(int descriptor)
{
    take_turn(descriptor);
    bool held = is_shared_lock_held(descriptor);

    flock(descriptor, LOCK_UN);
    set_turn(descriptor, F_UNLCK);
    return held;
}
