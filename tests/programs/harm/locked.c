/* Calls mlockall, allocates 4 MB, and prints how many kB are locked.
 * usage: locked FLAGS early|late|syscall|seccomp|too_much */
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
    if (strcmp(argv[2], "too_much") == 0) {
        CHECK(mmap(NULL, 8 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
        CHECK(mlockall(flags) == -1 && errno == ENOMEM);
    } else {
        CHECK((strcmp(argv[2], "syscall") == 0 ? syscall(SYS_mlockall, flags) : mlockall(flags)) ==
              0);
    }
    if (strcmp(argv[2], "seccomp") == 0)
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &seccomp_filter) == 0);
    for (int i = 0; i < 4000; i++)
        leak_here();
    churn_stacks(strcmp(argv[2], "seccomp") == 0 ? 10 : 12);
    printf("%ld\n", kilobytes(status, "VmLck:"));
    return 0;
}
