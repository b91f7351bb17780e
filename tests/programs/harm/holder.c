/* Preloaded after libnmt.so, this holds a process before it has a ledger, until its input ends, and
 * then ends it. With AT_FORK it holds forked children instead. */
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hold(void)
{
    char byte;

    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    syscall(SYS_exit_group, read(STDIN_FILENO, &byte, 1));
}

__attribute__((constructor)) static void start(void)
{
#ifdef AT_FORK
    pthread_atfork(NULL, NULL, hold);
#else
    hold();
#endif
}
