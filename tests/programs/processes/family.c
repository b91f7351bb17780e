/* Makes the process tree that its argument names. Each kind of process holds one block, allocated
 * in a function of its own. */
#define _GNU_SOURCE
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534, VICTIMS = 50 };

static void *volatile held;

#define HOLDER(name, size)                                                                         \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        held = malloc(size);                                                                       \
    }

HOLDER(in_parent, 1000)
HOLDER(in_child, 2000)
HOLDER(in_leaf, 4000)

static void require(int condition)
{
    if (!condition)
        abort();
}

static void await_end_of_input(void)
{
    char byte;

    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static void announce(void)
{
    dprintf(STDOUT_FILENO, "%d\n", getpid());
}

static void forked_child(const char *kind, char **leaf)
{
    free(held); /* inherited */
    in_child();
    if (strcmp(kind, "fork-exec") == 0)
        execv(leaf[0], leaf);
    if (strcmp(kind, "drop") == 0)
        require(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    if (strcmp(kind, "kill") == 0 || strcmp(kind, "kill-many") == 0)
        raise(SIGKILL);
    if (strcmp(kind, "daemon") == 0) {
        require(setsid() > 0);
        close(STDERR_FILENO);
        announce();
        kill(getppid(), SIGUSR1);
        await_end_of_input();
        in_leaf();
    }
    exit(0);
}

static pid_t start_child(const char *kind, char **leaf)
{
    pid_t child = -1;

    if (strcmp(kind, "spawn") == 0) {
        require(posix_spawn(&child, leaf[0], NULL, NULL, leaf, environ) == 0);
    } else if (strcmp(kind, "vfork") == 0) {
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested. */
        child = vfork();
        if (child == 0) {
            execv(leaf[0], leaf);
            _exit(1);
        }
    } else {
        child = fork();
        if (child == 0)
            forked_child(kind, leaf);
    }
    require(child > 0);
    return child;
}

int main(int argc, char **argv)
{
    char *leaf[] = {argv[0], "leaf", NULL};
    const char *kind = argc > 1 ? argv[1] : "leaf";

    if (strcmp(kind, "leaf") == 0) {
        in_leaf();
        return 0;
    }
    in_parent();
    if (strcmp(kind, "wait") == 0) {
        announce();
        await_end_of_input();
    } else if (strcmp(kind, "exec") == 0) {
        char **next = argc > 2 ? argv + 2 : leaf;

        execv(next[0], next);
        return 1;
    } else if (strcmp(kind, "daemon") == 0) {
        sigset_t ready;

        sigemptyset(&ready);
        sigaddset(&ready, SIGUSR1);
        sigprocmask(SIG_BLOCK, &ready, NULL);
        start_child(kind, leaf);
        sigwait(&ready, &(int){0});
    } else {
        for (int i = 0; i < (strcmp(kind, "kill-many") == 0 ? VICTIMS : 1); i++)
            require(waitpid(start_child(kind, leaf), NULL, 0) > 0);
    }
    return 0;
}
