#include "proc/liveness.h"

#include "base/clock.h"
#include "format/ledger.h"
#include "format/watched.h"
#include "proc/mapped.h"
#include "proc/procfs.h"
#include "proc/recovery.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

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

static bool mappings_keep_locks(int descriptor)
{
    struct statfs system;

    return fstatfs(descriptor, &system) == 0 && watched_mappings_keep_locks(system.f_type);
}

/* Whether someone else, in any namespace, has the header's page mapped. That may be another reader,
 * and the kernel may have reclaimed an idle process's page. */
static bool is_header_shared(int descriptor)
{
    void *page = mmap(NULL, arch_page(), PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    int pagemap = open(procfs_path(PROCFS_SELF, "pagemap").text, O_RDONLY | O_CLOEXEC);
    off_t place = (off_t)((uintptr_t)page / arch_page() * sizeof(uint64_t));
    uint64_t entry = 0;
    bool is_read = page != MAP_FAILED && pread(pagemap, &entry, sizeof entry, place) > 0;

    if (pagemap >= 0)
        close(pagemap);
    if (page != MAP_FAILED)
        munmap(page, arch_page());
    return is_read && (entry & (REMOTE_PRESENT | REMOTE_EXCLUSIVE)) == REMOTE_PRESENT;
}

static bool is_mapped(int descriptor)
{
    struct ledger_header header;
    struct mapped_ledger mapped;
    struct stat status;
    int pid;

    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        header.magic != LEDGER_MAGIC || fstat(descriptor, &status) != 0)
        return false;

    struct ledger_name name = {header.run, header.pid_namespace, header.start_ticks, header.pid,
                               header.exec_number};

    if (procfs_find(&name, &pid) == PROCFS_GONE)
        return false;
    /* Also for a process that we cannot see, or whose list of mappings we may not read. */
    if (is_header_shared(descriptor))
        return true;
    /* The inode tells the ledger from a copy of it. */
    return pid != 0 && mapped_find_ledger(pid, &name, &mapped) && mapped.inode == status.st_ino;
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
    return held || (!mappings_keep_locks(descriptor) && is_mapped(descriptor));
}
