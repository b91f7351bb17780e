/* A forked child that allocates nothing spawns argv[1] with the setting argv[2], then execs. */
#include "hosts/host.h"

#include <spawn.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    churn(1);

    pid_t child = fork();
    char **entry = environ;

    if (child != 0)
        return exit_code(child);
    while (*entry != NULL && strncmp(*entry, argv[2], strcspn(argv[2], "=") + 1) != 0)
        entry++;

    char *original = *entry;

    CHECK(original != NULL);
    *entry = argv[2];
    CHECK(posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ) == 0);
    *entry = original;
    return execl("/bin/true", "true", NULL);
}
