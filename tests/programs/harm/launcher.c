/* Puts a service in the background, as the launcher of a Type=forking unit does. The service prints
 * its id, and when its input ends it checks that it has no child to wait for.
 * usage: launcher fork|double|double_waiting|daemon|spawn|workers|foreground */
#include "hosts/host.h"

#include <spawn.h>

DEFINE_LEAK_HERE(1000)

static void await_end_of_input(void)
{
    char byte;

    CHECK(read(STDIN_FILENO, &byte, 1) == 0);
}

static void detach(void)
{
    if (fork() != 0)
        exit(0);
    setsid();
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    int workers = strcmp(way, "workers") == 0 ? 8 : 0;
    pid_t child;

    if (strcmp(way, "spawn") == 0)
        return posix_spawn(&child, *argv, NULL, NULL, (char *[]){*argv, "foreground", NULL},
                           environ);
    if (strcmp(way, "double_waiting") == 0 && (child = fork()) != 0)
        return exit_code(child);
    if (strcmp(way, "double") == 0)
        detach();
    if (strcmp(way, "daemon") == 0)
        CHECK(daemon(1, 1) == 0);
    else if (strcmp(way, "foreground") != 0)
        detach();
    for (int i = 0; i < workers; i++) {
        if (fork() == 0) {
            await_end_of_input();
            return 0;
        }
    }
    leak_here();
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    await_end_of_input();
    for (int i = 0; i < workers; i++)
        CHECK(wait(NULL) > 0);
    CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
    return 0;
}
