// expect: leak_here 3105 3
// Forks with _Fork and with the clone system call, which run no fork handlers. Each child frees
// its copy of the parent's block, and leaks one of its own.
#include "host.h"

#include <sys/syscall.h>

DEFINE_LEAK_HERE(1035)

static void finish(pid_t child, void *inherited)
{
    if (child == 0) {
        free(inherited);
        leak_here();
        exit(0);
    }
    CHECK(exit_code(child) == 0);
}

int main(void)
{
    void *block = leak_here();
    finish(_Fork(), block);
    finish((pid_t)syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, 0), block);
    return 0;
}
