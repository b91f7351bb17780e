// expect: leak_here 1005 1
// Starts children that share the parent's memory and run no fork handlers: vfork
// with a good and a failed exec, posix_spawn and popen. Their exit codes and output
// must be exact, and their _exit must not finish anything in the parent.
#include "host.h"

#include <spawn.h>

DEFINE_LEAK_HERE(1005)

static int vfork_and_run(const char *path, char **args)
{
    pid_t child = vfork();
    if (child == 0) {
        execv(path, args);
        _exit(127);
    }
    return exit_code(child);
}

int main(int argc, char **argv)
{
    churn(100);
    if (argc > 1)
        return 7;

    char *args[] = {argv[0], "child", NULL};
    CHECK(vfork_and_run("/proc/self/exe", args) == 7);
    CHECK(vfork_and_run("/dev/null/missing", args) == 127);

    pid_t child;
    CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, args, environ) == 0);
    CHECK(exit_code(child) == 7);

    char output[64] = "";
    FILE *shell = popen("echo hello", "r");
    CHECK(shell != NULL);
    CHECK(fread(output, 1, sizeof output - 1, shell) == 6 && strcmp(output, "hello\n") == 0);
    CHECK(pclose(shell) == 0);

    leak_here();
    return 0;
}
