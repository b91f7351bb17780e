/* Fails to start a child in every way, and leaks nothing. Run it as a user whom limits bind. */
#include "hosts/host.h"

#include <spawn.h>
#include <sys/resource.h>

// NOLINTBEGIN(cert-env33-c,clang-analyzer-*fork): they are what is tested
int main(void)
{
    char *arguments[] = {"no-such-program", NULL};
    struct rlimit limit;
    pid_t child = vfork();

    if (child == 0) {
        execv(*arguments, arguments);
        execvp(*arguments, arguments);
        _exit(2);
    }
    CHECK(exit_code(child) == 2);
    CHECK(posix_spawn(&child, *arguments, NULL, NULL, arguments, environ) != 0);
    CHECK(posix_spawnp(&child, *arguments, NULL, NULL, arguments, environ) != 0);
    CHECK(system(NULL) != 0 && system("exit 127") == W_EXITCODE(127, 0));

    CHECK(getrlimit(RLIMIT_NPROC, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, limit.rlim_max}) == 0);
    CHECK(fork() < 0 && errno == EAGAIN);
    CHECK(system("true") != 0 && system(NULL) == 0 && popen("true", "r") == NULL);
    CHECK(setrlimit(RLIMIT_NPROC, &limit) == 0);
}

// NOLINTEND(cert-env33-c,clang-analyzer-*fork)
