// expect: leak_here 1056 1
// Expects the environment that the kernel gave it, and that a child gets just the one it is given.
#include "host.h"

#include <spawn.h>

DEFINE_LEAK_HERE(1056)

static void compare_with_kernel(void)
{
    char *entry = NULL, **variable = environ;
    size_t capacity = 0;
    FILE *original = fopen("/proc/self/environ", "r");
    CHECK(original != NULL);
    for (; getdelim(&entry, &capacity, '\0', original) > 0; variable++)
        CHECK(*variable != NULL && strcmp(*variable, entry) == 0);
    CHECK(*variable == NULL);
    free(entry);
    fclose(original);
}

int main(int argc, char **argv)
{
    char *arguments[] = {argv[0], "child", NULL}, *variables[] = {"ONLY=this", NULL};
    if (argc > 1) {
        CHECK(environ[0] != NULL && strcmp(environ[0], variables[0]) == 0 && environ[1] == NULL);
        return 0;
    }
    leak_here();
    compare_with_kernel();

    pid_t child;
    CHECK(posix_spawn(&child, argv[0], NULL, NULL, arguments, variables) == 0);
    CHECK(exit_code(child) == 0);
    child = fork();
    if (child == 0)
        CHECK(execve(argv[0], arguments, variables) == 0);
    CHECK(exit_code(child) == 0);
    compare_with_kernel();
    return 0;
}
