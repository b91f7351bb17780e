/* usage: linux_4_18 COMMAND... Runs it under a filter that answers as Linux 4.18 does to what came
 * later: system calls, advice on memory, flags of mremap, waitid and ptrace, and PAGEMAP_SCAN. */
#include "hosts/host.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define REFUSE(call, argument, lowest, highest, error)                                             \
    LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4), LOAD(args[argument]),               \
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, lowest, 0, 2),                                         \
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, highest, 1, 0), FAIL(error)

int main(int count, char **arguments)
{
    struct sock_filter rules[] = {
        LOAD(nr),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, __NR_rseq, 0, 1),
        FAIL(ENOSYS),
        REFUSE(SYS_madvise, 2, 20, 99, EINVAL),   /* from MADV_COLD */
        REFUSE(SYS_madvise, 2, 102, 255, EINVAL), /* from MADV_GUARD_INSTALL */
        REFUSE(SYS_mremap, 3, 4, 255, EINVAL),    /* MREMAP_DONTUNMAP */
        REFUSE(SYS_waitid, 0, 3, 255, EINVAL),    /* P_PIDFD */
        REFUSE(SYS_ptrace, 0, 0x420e, 0x42ff, EIO),
        REFUSE(SYS_ioctl, 1, 0xc0606610, 0xc0686611, ENOTTY), /* and PROCMAP_QUERY */
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};

    CHECK(count > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    CHECK(syscall(__NR_close_range, 1000, 1000, 0) == -1 && errno == ENOSYS);
    return execvp(arguments[1], arguments + 1);
}
