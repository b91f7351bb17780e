#include "proc/stop_refusal.h"

#include "base/memory.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { VALUE_MAX = 256 };

struct value {
    char text[VALUE_MAX];
};

/* What follows `key` on the first line that begins with it; empty if there is none. */
static struct value read_value(const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    struct value value = {""};
    char line[VALUE_MAX];

    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, key, strlen(key)) == 0) {
            sscanf(line + strlen(key), " %255[^\n]", value.text);
            break;
        }
    }
    if (file != NULL)
        fclose(file);
    return value;
}

static struct value read_status(int pid, int tid, const char *key)
{
    char *path = memory_format("/proc/%d/task/%d/status", pid, tid);
    struct value value = read_value(path, key);

    free(path);
    return value;
}

static long number(struct value value)
{
    return strtol(value.text, NULL, 10);
}

bool stop_refusal_has_ended(int pid, int tid)
{
    char state = read_status(pid, tid, "State:").text[0];

    return state == '\0' || state == 'Z' || state == 'X';
}

const char *stop_refusal_by_yama(long scope, bool may_trace_all)
{
    if (scope >= 3)
        return "Yama forbids all use of ptrace (kernel.yama.ptrace_scope is 3); set it lower "
               "and reboot";
    if (scope <= 0 || may_trace_all)
        return NULL;
    if (scope == 2)
        return "Yama allows ptrace only with CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2); run "
               "nmt as root, or `sysctl kernel.yama.ptrace_scope=0`";
    return "Yama allows ptrace only of one's own children (kernel.yama.ptrace_scope is 1); run nmt "
           "as root, or `sysctl kernel.yama.ptrace_scope=0`. If you are looking for leaks, "
           "`nmt run --at-exit leaks` needs neither";
}

/* The files of a process that is not dumpable belong to root. */
static bool is_dumpable(int pid, int tid)
{
    char *path = memory_format("/proc/%d/task/%d/status", pid, tid);
    struct stat status;
    bool is_ours = stat(path, &status) != 0 || status.st_uid == geteuid();

    free(path);
    return is_ours;
}

static const char *find_cause(int pid, int tid)
{
    const char *self = "/proc/thread-self/status";
    uint64_t capabilities = strtoull(read_value(self, "CapEff:").text, NULL, 16);
    bool may_trace_all = capabilities >> CAP_SYS_PTRACE & 1;
    const char *yama = stop_refusal_by_yama(
        number(read_value("/proc/sys/kernel/yama/ptrace_scope", "")), may_trace_all);

    if (!may_trace_all && number(read_status(pid, tid, "Uid:")) != (long)getuid())
        return "it belongs to another user; run nmt as that user, or as root with CAP_SYS_PTRACE "
               "(in a container, --cap-add SYS_PTRACE)";
    if (!may_trace_all && !is_dumpable(pid, tid))
        return "it is not dumpable, as after a change of user or PR_SET_DUMPABLE; run nmt as root "
               "with CAP_SYS_PTRACE (in a container, --cap-add SYS_PTRACE)";
    if (yama != NULL)
        return yama;
    if (number(read_value(self, "Seccomp:")) != 0)
        return "a seccomp filter, such as a container's, seems to forbid ptrace; start the "
               "container with --cap-add SYS_PTRACE, or run nmt outside it";
    return "ptrace is not permitted, perhaps by SELinux, AppArmor or a container; run nmt as root "
           "with CAP_SYS_PTRACE (in a container, --cap-add SYS_PTRACE)";
}

bool stop_refusal_explain(int pid, int tid, int cause, struct error *error)
{
    int tracer = (int)number(read_status(pid, tid, "TracerPid:"));

    if (cause == ESRCH || stop_refusal_has_ended(pid, tid))
        return false;
    if (tracer != 0) {
        error_set(error,
                  "cannot stop process %d: %s (%d) is tracing it, and a process can have only one "
                  "debugger; detach that first",
                  pid, read_status(tracer, tracer, "Name:").text, tracer);
    } else {
        error_set(error, "cannot stop process %d: %s", pid, find_cause(pid, tid));
    }
    return true;
}
