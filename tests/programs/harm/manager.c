/* Adopts orphans and runs a command, as systemd does for a Type=forking unit. When the command has
 * exited it prints "children" and the ids of its own, of which systemd wants exactly one. It ends
 * with the last of them. */
#include "hosts/host.h"

#include <sys/prctl.h>

int main(int argc, char **argv)
{
    char children[1000] = "";

    CHECK(argc > 1 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    pid_t launcher = fork();

    if (launcher == 0) {
        setsid();
        execvp(argv[1], argv + 1);
        _exit(1);
    }
    CHECK(exit_code(launcher) == 0);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;

    FILE *list = fopen("/proc/thread-self/children", "r");

    CHECK(list != NULL);
    dprintf(STDOUT_FILENO, "children %s\n", fgets(children, sizeof children, list) ? children : "");
    while (wait(NULL) > 0)
        continue;
    return fclose(list);
}
