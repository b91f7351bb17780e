/* Forks a child that allocates nothing: it runs FIRST to its end, and then becomes SECOND.
 * usage: prelude FIRST SECOND */
#include "hosts/host.h"

#include <spawn.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);

    pid_t child = fork();

    if (child == 0) {
        CHECK(posix_spawn(&child, argv[1], NULL, NULL, (char *[]){argv[1], NULL}, environ) == 0);
        CHECK(exit_code(child) == 0);
        execl(argv[2], argv[2], NULL);
        _exit(1);
    }
    return exit_code(child);
}
