/* Calls mlockall, allocates 4 MB, and prints how many kB are locked.
 * usage: locked FLAGS early|late|syscall|seccomp|too_much|FILTER
 * A FILTER comes before mlockall, and kills for the calls that confine() names. */
#include "hosts/seccomp.h"

#include <fcntl.h>
#include <sys/mman.h>

DEFINE_LEAK_HERE(1000)

static long kilobytes(int status, const char *field)
{
    char text[4096] = "";

    CHECK(pread(status, text, sizeof text - 1, 0) > 0 && strstr(text, field) != NULL);
    return strtol(strstr(text, field) + strlen(field), NULL, 10);
}

static void install(const struct sock_fprog *filter)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) == 0);
}

static void forbid(unsigned call)
{
    struct sock_filter rules[] = {seccomp_rules[0], KILL_ON(call),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

    install(&(struct sock_fprog){sizeof rules / sizeof *rules, rules});
}

static void forbid_munlock_by_argument(void)
{
    struct sock_filter rules[] = {
        seccomp_rules[0],
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_munlock, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};

    install(&(struct sock_fprog){sizeof rules / sizeof *rules, rules});
}

static void confine(const char *name)
{
    if (strcmp(name, "no_open_locked_twice") == 0)
        CHECK(mlockall(MCL_FUTURE) == 0);
    forbid(SYS_ptrace);
    if (strncmp(name, "no_open", strlen("no_open")) == 0 || strstr(name, "munlock") != NULL)
        install(&seccomp_filter);
    if (strcmp(name, "no_munlock") == 0)
        forbid(SYS_munlock);
    if (strcmp(name, "no_long_munlock") == 0)
        forbid_munlock_by_argument();
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);

    int flags = (int)strtol(argv[1], NULL, 10);
    int status = open("/proc/self/status", O_RDONLY);

    /* Each block, in a part of the address space of its own, makes a tracker map more. */
    for (size_t size = 64; strcmp(argv[2], "late") == 0 && size < 128; size++) {
        void *volatile block = malloc(size << 24);

        free(block);
    }
    if (strncmp(argv[2], "no_", strlen("no_")) == 0)
        confine(argv[2]);
    if (strcmp(argv[2], "too_much") == 0) {
        CHECK(mmap(NULL, 8 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
        CHECK(mlockall(flags) == -1 && errno == ENOMEM);
    } else {
        CHECK((strcmp(argv[2], "syscall") == 0 ? syscall(SYS_mlockall, flags) : mlockall(flags)) ==
              0);
    }
    if (strcmp(argv[2], "seccomp") == 0)
        install(&seccomp_filter);
    for (int i = 0; i < 4000; i++)
        leak_here();
    churn_stacks(
        strcmp(argv[2], "seccomp") == 0 || strncmp(argv[2], "no_", strlen("no_")) == 0 ? 10 : 12);
    printf("%ld\n", kilobytes(status, "VmLck:"));
    return 0;
}
