/* Loses ten blocks, and ends with status 3 by a system call of its own.
 * usage: raw_exit [threads|child|orphan] _exit|syscall|instruction|go
 *   threads  others hold a block each, and say so if they outlive the start of an nmt
 *   child    it first starts an untracked program by system calls of its own, and waits for it
 *   orphan   likewise, but it does not wait */
#include "hosts/host.h"

#include "hosts/instructions.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

DEFINE_LEAK_HERE(1000)

/* What the library knows of Go: an exported name, and the function that exits. */
DEFINE_CODE(_cgo_topofstack, ".globl _cgo_topofstack; .type _cgo_topofstack, %function; ret\n");
DEFINE_CODE(runtime_exit, GO_EXIT);

enum { THREADS = 8 };

static pthread_barrier_t ready;

static void *outlive(void *unused)
{
    void *volatile block = malloc(77);
    siginfo_t child;
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_barrier_wait(&ready);
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        usleep(100);
    CHECK(write(STDOUT_FILENO, "ran on\n", 7) == 7);
    free(block);
    return unused;
}

static void start_threads(void)
{
    pthread_t thread;

    pthread_barrier_init(&ready, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, outlive, NULL) == 0);
    pthread_barrier_wait(&ready);
}

static void start_child(void)
{
    char *arguments[] = {"/bin/true", NULL};

    if (syscall(SYS_clone, SIGCHLD, NULL, NULL, NULL, 0) == 0)
        syscall(SYS_execve, *arguments, arguments, NULL);
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];

    for (int i = 0; i < 10; i++)
        leak_here();
    if (strcmp(argv[1], "threads") == 0)
        start_threads();
    if (strcmp(argv[1], "child") == 0 || strcmp(argv[1], "orphan") == 0)
        start_child();
    if (strcmp(argv[1], "child") == 0)
        wait(NULL);
    if (strcmp(way, "_exit") == 0)
        _exit(3);
    if (strcmp(way, "syscall") == 0)
        syscall(SYS_exit_group, 3);
    if (strcmp(way, "go") == 0)
        __asm__ volatile(CALL_GO_EXIT "runtime_exit");
    __asm__ volatile(EXIT_WITH_3);
    return 1;
}
