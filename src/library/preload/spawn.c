/* A child whose exit signal is 0 is hidden from its parent, but exec gives it SIGCHLD back. So the
 * host starts a go-between that never execs, and nmt is the go-between's child. Both share the
 * host's memory, which is cheap however large that is, and so make raw system calls only.
 *
 * For an nmt that stays, the go-between exits at once, and the orphan is adopted above the host.
 * Where it would come back to the host, the go-between stays too, in memory of its own, from which
 * it sheds the host's. */
#include "preload/spawn.h"

#include "format/decimal.h"
#include "preload/entry.h"
#include "preload/libc.h"
#include "preload/shed.h"
#include "startup/config.h"
#include "sys/complain.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STACK_SIZE = 16 << 10, REPORT_SECONDS = 30, SCAN_SECONDS = 300 };

enum { KEEPER_PAUSE_NS = 20 * 1000 * 1000, DISMISSAL = SIGUSR2 };

/* What the go-between tells the host. */
struct outcome {
    long error;
    int status;
    int tool; /* its process id */
    _Atomic bool is_complete;
};

static struct {
    __typeof__(&clone) clone;
    char **arguments;
    int patience_seconds;
    int input; /* these three are for spawn_detached */
    spawn_cue *cue;
    const char *consequence;
    int output; /* for spawn_and_wait; else negative */
    bool keeps_stderr;
    uint32_t host;
    int (*errand)(void *);
    struct outcome *outcome, own_outcome;
    char tool[LEDGER_MAX_TEXT + sizeof "../bin/nmt"];
    alignas(16) char stacks[2][STACK_SIZE];
} spawn;

/* Those from `first` on. The standard ones lead to /dev/null instead. */
static void close_descriptors(int first)
{
    sys_close_from(STDERR_FILENO + 1);
    for (int fd = first; fd <= (spawn.keeps_stderr ? STDOUT_FILENO : STDERR_FILENO); fd++) {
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
    spawn.outcome->error = sys_call(SYS_execve, spawn.tool, spawn.arguments, environment);
    return 1;
}

/* Returns its process id. On failure sets `error`, and may return -1. */
static int start_tool(int (*start)(void *))
{
    const uint64_t default_action[4] = {0};

    sys_call(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));

    int pid =
        spawn.clone(start, spawn.stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

    if (pid < 0)
        spawn.outcome->error = -errno;
    spawn.outcome->tool = pid;
    return pid;
}

static int go_between(void *unused)
{
    const uint64_t child_signal = UINT64_C(1) << (SIGCHLD - 1);
    struct timespec patience = {.tv_sec = spawn.patience_seconds};
    long result;

    (void)unused;
    if (spawn.output >= 0 && (spawn.outcome->error = sys_duplicate(spawn.output, STDIN_FILENO)) < 0)
        return 1;
    close_descriptors(spawn.output >= 0 ? STDOUT_FILENO : STDIN_FILENO);
    if (spawn.output >= 0)
        sys_duplicate(STDIN_FILENO, STDOUT_FILENO);

    int pid = start_tool(run_tool);

    if (pid < 0)
        return 1;
    do
        result = sys_call(SYS_rt_sigtimedwait, &child_signal, NULL, &patience, sizeof child_signal);
    while (result == -EINTR);
    if (result < 0) {
        spawn.outcome->error = -ETIMEDOUT;
        sys_call(SYS_kill, pid, SIGKILL);
    }
    sys_call(SYS_wait4, pid, &spawn.outcome->status, 0, NULL);
    return 0;
}

static int run_detached_tool(void *unused)
{
    sys_duplicate(spawn.input, STDIN_FILENO);
    sys_call(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
    close_descriptors(STDOUT_FILENO);
    return run_tool(unused);
}

static void complain_of_detached(void)
{
    complain(spawn.consequence, ": cannot start ", spawn.tool, ": ",
             complain_cause(spawn.outcome->error));
}

static int go_between_briefly(void *unused)
{
    (void)unused;
    sys_call(SYS_setsid);
    sys_call(SYS_chdir, "/");

    int pid = start_tool(run_detached_tool);

    if (pid > 0 && spawn.outcome->error != 0)
        sys_call(SYS_wait4, pid, NULL, 0, NULL);
    return 0;
}

static bool is_dismissed(long patience_ns)
{
    const uint64_t signals = UINT64_C(1) << (DISMISSAL - 1) | UINT64_C(1) << (SIGCHLD - 1);
    struct timespec patience = {patience_ns / 1000000000, patience_ns % 1000000000};
    siginfo_t info = {0};

    return sys_call(SYS_rt_sigtimedwait, &signals, &info, &patience, sizeof signals) == DISMISSAL &&
           (uint32_t)info.si_pid == spawn.host;
}

static bool is_host_alive(void)
{
    return sys_call(SYS_getppid) == spawn.host;
}

/* While it waits it holds nothing of the host's, such as a pipe that someone reads to its end. */
static bool await_cue(void)
{
    enum spawn_turn turn = spawn.cue == NULL ? SPAWN_NOW : spawn.cue(spawn.input);

    if (turn == SPAWN_LATER) {
        spawn.keeps_stderr = false;
        spawn.input = (int)sys_duplicate(spawn.input, STDIN_FILENO);
        close_descriptors(STDOUT_FILENO);
    }
    for (; turn == SPAWN_LATER; turn = spawn.cue(spawn.input)) {
        if (is_dismissed(KEEPER_PAUSE_NS) || !is_host_alive())
            return false;
    }
    return turn == SPAWN_NOW;
}

/* It outlasts the host even if nmt does not: its end would be signalled to a host that had called
 * exec meanwhile. */
static int go_between_for_good(void *unused)
{
    ledger_writer_abandon();
    if (!config.is_under_valgrind)
        shed_host_memory(spawn.arguments);
    sys_call(SYS_prctl, PR_SET_NAME, "nmt go-between");
    sys_call(SYS_setsid);
    sys_call(SYS_chdir, "/");
    if (!await_cue())
        return 0;
    go_between_briefly(unused);
    if (spawn.outcome->error != 0)
        complain_of_detached();
    spawn.keeps_stderr = false;
    close_descriptors(STDIN_FILENO);

    for (;;) {
        bool has_tool = sys_call(SYS_wait4, -1, NULL, WNOHANG, NULL) == 0;

        if (!has_tool && !is_host_alive())
            return 0;
        if (is_dismissed(1000000000)) {
            if (has_tool)
                sys_call(SYS_kill, spawn.outcome->tool, SIGKILL);
            sys_call(SYS_wait4, -1, NULL, 0, NULL);
            return 0;
        }
    }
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

/* Blocks all signals and takes `spawn` for this thread. Returns the mask for conclude. */
static uint64_t prepare(char **arguments)
{
    uint64_t mask = sys_signal_mask(SIG_SETMASK, ~UINT64_C(0));

    lock_take(&entry_process.spawning);
    find_tool();
    spawn.output = -1;
    spawn.host = sys_pid();
    spawn.clone = LIBC(clone);
    spawn.arguments = arguments;
    spawn.arguments[0] = spawn.tool;
    spawn.keeps_stderr = complain_is_possible();
    spawn.own_outcome = (struct outcome){0};
    spawn.outcome = &spawn.own_outcome;
    spawn.patience_seconds = REPORT_SECONDS;
    return mask;
}

static void conclude(uint64_t mask)
{
    lock_give(&entry_process.spawning);
    sys_signal_mask(SIG_SETMASK, mask);
}

/* Returns its process id, or -1. */
static int start_go_between(int (*start)(void *), int flags)
{
    int pid = spawn.clone(start, spawn.stacks[0] + STACK_SIZE, flags, NULL);

    if (pid < 0)
        spawn.outcome->error = -errno;
    return pid;
}

static void reap(int pid)
{
    while (pid > 0 && sys_call(SYS_wait4, pid, NULL, __WCLONE, NULL) == -EINTR)
        continue;
}

/* The kernel gives a sibling our exit signal. */
static int start_sibling(void *pid)
{
    *(int *)pid = start_go_between(go_between_for_good, CLONE_PARENT);
    return 0;
}

/* A plain copy of this thread would inherit its rseq area, and the kernel would kill the copy for
 * shedding that. A child that shares our memory has none to pass on. Returns the id, or -1. */
static int start_go_between_for_good(void)
{
    int pid = -1;

    if (config.is_under_valgrind)
        return start_go_between(go_between_for_good, 0);

    int starter = spawn.clone(start_sibling, spawn.stacks[1] + STACK_SIZE, CLONE_VM, &pid);

    if (starter < 0)
        spawn.outcome->error = -errno;
    reap(starter);
    return pid;
}

/* It waits to be killed, since valgrind would report on it if it exited. */
static int run_errand_in_copy(void *unused)
{
    spawn.errand(unused);
    spawn.outcome->is_complete = true;
    while (is_host_alive())
        sys_sleep_ms(100);
    return 0;
}

/* valgrind aborts if a process shares its memory, so the go-between gets a copy and one page. */
static void run_copied_go_between(int (*errand)(void *))
{
    long page = sys_call(SYS_mmap, NULL, CPU_LEAST_PAGE, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (page < 0) {
        spawn.outcome->error = page;
        return;
    }
    spawn.outcome = (struct outcome *)page;
    spawn.errand = errand;

    int pid = start_go_between(run_errand_in_copy, 0);

    while (pid > 0 && sys_call(SYS_wait4, pid, NULL, __WCLONE | WNOHANG, NULL) == 0) {
        if (spawn.outcome->is_complete)
            sys_call(SYS_kill, pid, SIGKILL);
        sys_sleep_ms(1);
    }
    spawn.own_outcome = *spawn.outcome;
    spawn.outcome = &spawn.own_outcome;
    sys_call(SYS_munmap, page, CPU_LEAST_PAGE);
}

static void run_go_between(int (*errand)(void *))
{
    if (config.is_under_valgrind)
        run_copied_go_between(errand);
    else
        reap(start_go_between(errand, CLONE_VM));
}

bool spawn_has_children(bool counts_hidden)
{
    int options = WEXITED | WNOHANG | WNOWAIT | (counts_hidden ? __WALL : 0);
    siginfo_t info;

    return sys_call(SYS_waitid, P_ALL, 0, &info, options, NULL) == 0;
}

int spawn_detached(char **arguments, int input, const char *consequence, spawn_cue *cue)
{
    int saved_errno = errno;
    uint64_t mask = prepare(arguments);
    int is_subreaper = 0;
    int pid = 0;

    spawn.input = input;
    spawn.consequence = consequence;
    spawn.cue = cue;
    sys_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (cue != NULL) {
        pid = start_go_between_for_good();
    } else if (spawn.host == 1 || (is_subreaper && spawn_has_children(true))) {
        start_go_between_for_good();
    } else {
        /* With no children, a subreaper can miss no orphan but ours. */
        sys_call(SYS_prctl, PR_SET_CHILD_SUBREAPER, 0);
        run_go_between(go_between_briefly);
        sys_call(SYS_prctl, PR_SET_CHILD_SUBREAPER, is_subreaper);
        pid = spawn.outcome->tool;
    }
    if (spawn.outcome->error != 0) {
        complain_of_detached();
        pid = 0;
    }
    conclude(mask);
    errno = saved_errno;
    return pid;
}

void spawn_dismiss(int pid)
{
    siginfo_t info;

    /* The host may have reaped it, and the id may then be a stranger's. */
    if (sys_call(SYS_waitid, P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT | __WCLONE, NULL) ==
            0 &&
        sys_call(SYS_kill, pid, DISMISSAL) == 0) {
        sys_call(SYS_kill, pid, SIGCONT);
        reap(pid);
    }
}

bool spawn_and_wait(char **arguments, int output)
{
    int saved_errno = errno;
    uint64_t mask = prepare(arguments);

    spawn.output = output;
    run_go_between(go_between);
    if (spawn.outcome->error != 0)
        complain("cannot run ", spawn.tool, ": ", complain_cause(spawn.outcome->error));

    bool succeeded = spawn.outcome->error == 0 && spawn.outcome->status == 0;

    conclude(mask);
    errno = saved_errno;
    return succeeded;
}

uint64_t spawn_pending_signals(void)
{
    uint64_t pending = 0;

    sys_call(SYS_rt_sigpending, &pending, sizeof pending);
    return pending;
}

static void run_and_wait(char **arguments, int seconds, const char *consequence)
{
    int saved_errno = errno;
    uint64_t mask = prepare(arguments);

    spawn.patience_seconds = seconds;
    run_go_between(go_between);
    if (spawn.outcome->error != 0)
        complain(consequence, " by ", spawn.tool, ": ", complain_cause(spawn.outcome->error),
                 "; the ledger stays in ", arguments[2]);
    conclude(mask | spawn_pending_signals());
    errno = saved_errno;
}

void spawn_collector(const char *ledger)
{
    static char *arguments[] = {NULL, "collect", NULL, NULL};

    arguments[2] = (char *)ledger;
    run_and_wait(arguments, REPORT_SECONDS, "no report was written");
}

void spawn_scanner(const char *ledger, uintptr_t stack_pointer)
{
    static char thread[DECIMAL_MAX], stack[DECIMAL_MAX];
    static char *arguments[] = {NULL, "scan", NULL, thread, stack, NULL};

    arguments[2] = (char *)ledger;
    decimal_format(thread, (uint64_t)sys_call(SYS_gettid));
    decimal_format(stack, stack_pointer);
    /* Yama then admits our descendants. Naming the go-between would race with its child. */
    sys_call(SYS_prctl, PR_SET_PTRACER, sys_pid());
    run_and_wait(arguments, SCAN_SECONDS, "no leak scan was made");
    sys_call(SYS_prctl, PR_SET_PTRACER, 0);
}
