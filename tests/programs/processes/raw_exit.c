/* Loses ten blocks, and ends with status 3 by a system call of its own.
 * usage: raw_exit [threads|child|orphan] _exit|syscall|instruction|go
 *   threads  others hold a block each, and say so if they outlive the start of an nmt
 *   child    it first starts an untracked program by system calls of its own, and waits for it
 *   orphan   likewise, but it does not wait */
#include "hosts/host.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

DEFINE_LEAK_HERE(1000)

/* What the library knows of Go: an exported name, and a function that takes its argument from the
 * stack and is padded with traps. */
__asm__(".pushsection .text\n"
        ".globl _cgo_topofstack\n"
        ".type _cgo_topofstack, @function\n"
        "_cgo_topofstack: ret\n"
        ".balign 32\n"
        "runtime_exit: mov 8(%rsp), %edi; mov $231, %eax; syscall; ret\n"
        ".balign 32, 0xcc\n"
        ".popsection");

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

    if (syscall(SYS_fork) == 0)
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
        __asm__ volatile("push $3; call runtime_exit");
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(3));
    return 1;
}
