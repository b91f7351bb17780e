/* Is idle but for the commands on its input, one letter each. It answers each with the id of the
 * process that obeyed, and exits at the end of input. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile held;

__attribute__((noinline)) static void grow(void)
{
    held = malloc(1000);
}

__attribute__((noinline)) static void in_worker(void)
{
    held = malloc(2000);
}

static void answer(int number)
{
    char text[16];

    if (write(STDOUT_FILENO, text, (size_t)snprintf(text, sizeof text, "%d\n", number)) < 0)
        abort();
}

static _Noreturn void work(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    in_worker();
    answer(getpid());
    for (;;)
        pause();
}

/* Answers 0 if there is no child to be seen, and no SIGCHLD has come. */
static void look_for_children(int flags)
{
    sigset_t pending;

    sigpending(&pending);
    answer(waitpid(-1, NULL, WNOHANG | flags) != -1 || errno != ECHILD ||
           sigismember(&pending, SIGCHLD));
}

static void obey(char command, char **argv)
{
    int is_subreaper = 0;

    switch (command) {
    case 'g':
        grow();
        break;
    case 'f':
        if (fork() == 0)
            work();
        return;
    case 'x':
        execv(argv[0], argv);
        abort();
    case 'd':
        if (daemon(0, 1) != 0)
            abort();
        break;
    case 'c':
        close(STDERR_FILENO);
        break;
    case 'w':
    case 'W':
        look_for_children(command == 'W' ? __WALL : 0);
        return;
    case 's':
        prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
        answer(is_subreaper);
        return;
    default:
        break;
    }
    answer(getpid());
}

int main(int argc, char **argv)
{
    sigset_t child_signal;
    char command;

    (void)argc;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_signal, NULL);
    while (read(STDIN_FILENO, &command, 1) == 1)
        obey(command, argv);
    return 0;
}
