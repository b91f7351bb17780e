// A seccomp filter that kills the process when it opens a file, starts a process or calls madvise.
#include "host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define KILL_ON(call)                                                                              \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),                                               \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static struct sock_filter seccomp_rules[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
#ifdef SYS_open
    KILL_ON(SYS_open),
    KILL_ON(SYS_fork),
    KILL_ON(SYS_vfork),
#endif
    KILL_ON(SYS_openat),
    KILL_ON(SYS_clone),
    KILL_ON(SYS_clone3),
    KILL_ON(SYS_madvise),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

static const struct sock_fprog seccomp_filter = {sizeof seccomp_rules / sizeof *seccomp_rules,
                                                 seccomp_rules};
