/* Notices when the host confines itself: under a seccomp filter, which it wrote without knowing of
 * us, or in another root folder. Also when it becomes a subreaper. */
#include "preload/entry.h"
#include "preload/exec_environment.h"
#include "preload/memory_lock.h"
#include "preload/next.h"
#include "sys/filter.h"
#include "sys/pages.h"
#include "sys/sys.h"
#include "track/ledger_quota.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { ARGUMENTS = 6, JAILED_ROOM = 2 << 20 };

/* libseccomp probes for features with calls that name no filter. */
static bool installs_filter(long number, const long arguments[ARGUMENTS])
{
    if (number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP)
        return arguments[1] == SECCOMP_MODE_STRICT || arguments[2] != 0;
    if (number == SYS_seccomp && (unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT)
        return (unsigned)arguments[1] == 0;
    return number == SYS_seccomp && (unsigned)arguments[0] == SECCOMP_SET_MODE_FILTER &&
           arguments[2] != 0;
}

/* NULL for strict mode. */
static const struct sock_fprog *program_of(long number, const long arguments[ARGUMENTS])
{
    bool is_strict = number == SYS_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                                         : (unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT;

    return is_strict ? NULL : (const struct sock_fprog *)arguments[2];
}

/* True if this call is the one that confined the tracker. */
static bool before(long number, const long arguments[ARGUMENTS])
{
    if (number == SYS_prctl && (int)arguments[0] == PR_SET_CHILD_SUBREAPER && arguments[1] != 0 &&
        entry_is_own_process())
        ledger_writer_header->orphans_return = true;
    if (likely(!installs_filter(number, arguments)))
        return false;
    filter_before_install();
    if (load_relaxed(&sys_confined))
        return false;
    if (entry_open())
        track_confine();
    pages_prepare_for_confinement();
    atomic_store(&sys_confined, true);
    return true;
}

static long after(long number, const long arguments[ARGUMENTS], bool confined, long result)
{
    if (unlikely(installs_filter(number, arguments))) {
        /* A positive result may be the id of a thread that kept the filter from being installed,
         * but the kernel has read and accepted the program by then. */
        filter_after_install(result != -1, program_of(number, arguments));
    }
    if (confined && result == -1) {
        atomic_store(&sys_confined, false);
        if (entry_is_own_process())
            atomic_fetch_and(&ledger_writer_header->flags, ~(uint32_t)LEDGER_CONFINED);
    } else if (confined) {
        exec_environment_renounce();
    }
    return result;
}

/* A ledger with a quota cannot grow where its folder is out of sight. */
static void before_new_root(void)
{
    if (entry_is_own_process() && !load_relaxed(&sys_confined) &&
        ledger_quota_room(0) != UINT64_MAX)
        ledger_writer_reserve_ahead(JAILED_ROOM);
}

EXPORTED int chroot(const char *path)
{
    before_new_root();
    return NEXT(chroot)(path);
}

/* As libc does, these pass on all the arguments that there might be. */
#define READ_ARGUMENTS(last, arguments, first)                                                     \
    do {                                                                                           \
        va_list list;                                                                              \
        va_start(list, last);                                                                      \
        for (int i = first; i < ARGUMENTS; i++)                                                    \
            (arguments)[i] = va_arg(list, long);                                                   \
        va_end(list);                                                                              \
    } while (0)

EXPORTED int prctl(int option, ...)
{
    long words[ARGUMENTS] = {option};

    READ_ARGUMENTS(option, words, 1);

    bool confined = before(SYS_prctl, words);

    return (int)after(SYS_prctl, words, confined,
                      NEXT(prctl)(option, words[1], words[2], words[3], words[4]));
}

EXPORTED long syscall(long number, ...)
{
    long words[ARGUMENTS];

    READ_ARGUMENTS(number, words, 0);
    if (number == SYS_exit_group)
        _exit((int)words[0]);
    if (number == SYS_mlockall)
        return memory_lock_all((int)words[0]);
    if (number == SYS_munlockall)
        return memory_lock_none();
    if (number == SYS_chroot || number == SYS_pivot_root)
        before_new_root();

    bool confined = before(number, words);

    return after(number, words, confined,
                 NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]));
}
