/* A child whose exit signal is 0 is hidden from its parent, but exec gives it SIGCHLD back. So the
 * host starts a go-between that never execs, and nmt is the go-between's child. Both share the
 * host's memory, which is cheap however large that is, and so make raw system calls only. */
#include "preload/spawn.h"

#include "format/decimal.h"
#include "preload/config.h"
#include "preload/next.h"
#include "sys/complain.h"
#include "sys/sys.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 16 << 10, PATIENCE_SECONDS = 30, LOWEST_FD_LIMIT = 1024 };

static struct {
    __typeof__(&clone) clone;
    char *arguments[4];
    bool keeps_stderr;
    long error;
    char tool[LEDGER_MAX_TEXT + sizeof "../bin/nmt"];
    alignas(16) char stacks[2][STACK_SIZE];
} spawn;

static void close_descriptors(void)
{
    if (sys_call(SYS_close_range, STDERR_FILENO + 1, ~0U, 0) != 0) {
        for (int fd = STDERR_FILENO + 1; fd < LOWEST_FD_LIMIT; fd++)
            sys_close(fd);
    }
    for (int fd = 0; fd <= (spawn.keeps_stderr ? STDOUT_FILENO : STDERR_FILENO); fd++) {
        sys_close(fd);
        sys_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
}

/* The host's soft limits were chosen for the host. */
static void raise_limit(int resource)
{
    struct rlimit limit = {0};

    if (sys_call(SYS_prlimit64, 0, resource, NULL, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        sys_call(SYS_prlimit64, 0, resource, &limit, NULL);
    }
}

/* All signals stay blocked: a handler of the host's must not run here, and nmt needs none. */
static int run_tool(void *unused)
{
    static char *const environment[] = {NULL};

    (void)unused;
    raise_limit(RLIMIT_AS);
    raise_limit(RLIMIT_DATA);
    raise_limit(RLIMIT_FSIZE);
    raise_limit(RLIMIT_NOFILE);
    spawn.error = sys_call(SYS_execve, spawn.tool, spawn.arguments, environment);
    return 1;
}

static int go_between(void *unused)
{
    const uint64_t default_action[4] = {0};
    const uint64_t child_signal = UINT64_C(1) << (SIGCHLD - 1);
    struct timespec patience = {.tv_sec = PATIENCE_SECONDS};
    long result;

    (void)unused;
    close_descriptors();
    sys_call(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof child_signal);

    int pid =
        spawn.clone(run_tool, spawn.stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

    if (pid < 0) {
        spawn.error = -errno;
        return 1;
    }
    do
        result = sys_call(SYS_rt_sigtimedwait, &child_signal, NULL, &patience, sizeof child_signal);
    while (result == -EINTR);
    if (result < 0) {
        spawn.error = -ETIMEDOUT;
        sys_call(SYS_kill, pid, SIGKILL);
    }
    sys_call(SYS_wait4, pid, NULL, 0, NULL);
    return 0;
}

/* Beside the library in the build tree, and in ../bin once installed. */
static void find_tool(void)
{
    int fd = sys_open(AT_FDCWD, config.library, O_PATH, 0);
    char link[sizeof "/proc/thread-self/fd/" + DECIMAL_MAX];

    decimal_format(stpcpy(link, "/proc/thread-self/fd/"), (uint64_t)fd);
    if (fd < 0 || !sys_read_link(link, spawn.tool, LEDGER_MAX_TEXT))
        stpcpy(spawn.tool, config.library);
    if (fd >= 0)
        sys_close(fd);

    char *slash = strrchr(spawn.tool, '/');
    char *base = slash == NULL ? spawn.tool : slash + 1;

    stpcpy(base, "nmt");
    if (sys_call(SYS_faccessat, AT_FDCWD, spawn.tool, X_OK) != 0)
        stpcpy(base, "../bin/nmt");
}

void spawn_collector(const char *ledger)
{
    int saved_errno = errno;

    find_tool();
    spawn.clone = NEXT(clone);
    spawn.arguments[0] = spawn.tool;
    spawn.arguments[1] = "collect";
    spawn.arguments[2] = (char *)ledger;
    spawn.keeps_stderr = complain_is_possible();
    spawn.error = 0;

    uint64_t mask = sys_signal_mask(SIG_SETMASK, ~UINT64_C(0));
    int pid = spawn.clone(go_between, spawn.stacks[0] + STACK_SIZE, CLONE_VM, NULL);

    if (pid < 0)
        spawn.error = -errno;
    while (pid > 0 && sys_call(SYS_wait4, pid, NULL, __WCLONE, NULL) == -EINTR)
        continue;
    if (spawn.error != 0)
        complain("no report was written by ", spawn.tool, ": ", complain_cause(spawn.error),
                 "; the ledger stays in ", ledger);
    /* The host would have been gone by now, so a signal that came meanwhile, from a timer say, must
     * not change its end. Others may still interrupt exit as it flushes the streams. */
    uint64_t pending = 0;

    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    sys_signal_mask(SIG_SETMASK, mask | pending);
    errno = saved_errno;
}
