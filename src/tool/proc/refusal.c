#include "proc/refusal.h"

#include "proc/procfs.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define AS_ROOT "as root with CAP_SYS_PTRACE (in a container, --cap-add SYS_PTRACE)"

#define LIFT_FILTER                                                                                \
    "allow it with SystemCallFilter=ptrace in a systemd unit or --cap-add SYS_PTRACE for a "       \
    "container, or run nmt on the running process from outside the filter"

static long number(struct procfs_text value)
{
    return strtol(value.text, NULL, 10);
}

static bool are_we_filtered(void)
{
    return number(procfs_status(PROCFS_SELF, "Seccomp:")) != 0;
}

bool refusal_has_ended(int tid)
{
    char state = procfs_status(tid, "State:").text[0];

    return state == '\0' || state == 'Z' || state == 'X';
}

const char *refusal_by_yama(long scope, bool may_trace_all)
{
    if (scope >= 3)
        return "Yama forbids all use of ptrace (kernel.yama.ptrace_scope is 3); the kernel cannot "
               "lower that, so set it to 1 or 0 in /etc/sysctl.d and reboot";
    if (scope <= 0 || may_trace_all)
        return NULL;
    if (scope == 2)
        return "Yama allows ptrace only with CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2); run "
               "nmt as root, or `sysctl kernel.yama.ptrace_scope=0`";
    return "Yama allows ptrace only of one's own children (kernel.yama.ptrace_scope is 1); run nmt "
           "as root, or `sysctl kernel.yama.ptrace_scope=0`. If you are looking for leaks, "
           "`nmt run --at-exit leaks` needs neither";
}

/* Completes the message. Seccomp can forbid the call of ptrace, but not its kind of access. */
static void add_cause(int tid, bool was_ptrace, struct error *error)
{
    uint64_t capabilities = strtoull(procfs_status(PROCFS_SELF, "CapEff:").text, NULL, 16);
    bool may_trace_all = capabilities >> CAP_SYS_PTRACE & 1;
    const char *yama = refusal_by_yama(
        number(procfs_value("/proc/sys/kernel/yama/ptrace_scope", "")), may_trace_all);
    const char *cause =
        "ptrace is not permitted, perhaps by SELinux, AppArmor or a container; run nmt " AS_ROOT;
    long user = number(procfs_status(tid, "Uid:"));
    struct stat status;
    /* The files of a process that is not dumpable belong to root. */
    bool is_restricted = stat(procfs_path(tid, "status").text, &status) == 0 && !may_trace_all;

    if (is_restricted && user != (long)getuid()) {
        error_set(error, "%s: it belongs to user %ld; run nmt as that user or " AS_ROOT,
                  error->message, user);
        return;
    }
    if (is_restricted && status.st_uid != geteuid())
        cause =
            "it is not dumpable, as after a change of user or PR_SET_DUMPABLE; run nmt " AS_ROOT;
    else if (yama != NULL)
        cause = yama;
    else if (was_ptrace && are_we_filtered())
        cause = "a seccomp filter seems to forbid ptrace; " LIFT_FILTER;
    error_set(error, "%s: %s", error->message, cause);
}

bool refusal_to_look(int pid, int cause, struct error *error)
{
    if (cause == ENOENT || cause == ESRCH)
        return fail(error, "process %d has ended", pid);
    error_set(error, "cannot look into process %d", pid);
    if (cause != EACCES && cause != EPERM)
        return fail(error, "%s: %s", error->message, strerror(cause));
    add_cause(pid, false, error);
    return false;
}

bool refusal_to_stop(int pid, int tid, int cause, struct error *error)
{
    int tracer = (int)number(procfs_status(tid, "TracerPid:"));

    if (cause == ESRCH || refusal_has_ended(tid))
        return false;
    error_set(error, "cannot stop process %d", pid);
    if (tracer != 0)
        error_set(error,
                  "%s: %s (%d) is tracing it, and a process can have only one debugger; detach "
                  "that first",
                  error->message, procfs_status(tracer, "Name:").text, tracer);
    else
        add_cause(tid, true, error);
    return true;
}

/* A child makes the call, on no process. It has no exit signal, since SIGCHLD may be ignored, and
 * it leaves no core. */
bool refusal_by_death(int pid, struct error *error)
{
    pid_t child = are_we_filtered() ? (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0) : -1;
    int status = 0;

    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        ptrace(PTRACE_SEIZE, 0, NULL, NULL);
        syscall(SYS_exit_group, 0);
    }
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) < 0 ||
        !WIFSIGNALED(status) || WTERMSIG(status) != SIGSYS)
        return false;
    error_set(error, "cannot stop process %d: a seccomp filter forbids ptrace; " LIFT_FILTER, pid);
    return true;
}
