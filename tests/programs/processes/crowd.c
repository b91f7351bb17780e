/* Starts COUNT children, each of which holds 1000 bytes.
 * usage: crowd WAY COUNT
 *   herd     they all exit at one moment
 *   orphans  likewise, and their parent has exited first
 *   programs likewise, after each has called exec
 *   queue    each exits before the next starts
 *   killed   each is killed before the next starts
 *   waiting  they print their ids, and exit at the end of the input */
#include "hosts/host.h"

#include <fcntl.h>
#include <signal.h>

DEFINE_LEAK_HERE(1000)

static const char *way;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void await_end_of(int input)
{
    char byte;

    CHECK(read(input, &byte, 1) == 0);
}

/* The parent learns that it is ready when it closes its standard output. */
static int work(void)
{
    leak_here();
    if (is("killed"))
        raise(SIGKILL);
    if (is("waiting"))
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    close(STDOUT_FILENO);
    if (!is("queue"))
        await_end_of(STDIN_FILENO);
    return 0;
}

int main(int argc, char **argv)
{
    int start[2], ready[2];

    way = argv[1];
    if (argc == 2)
        return work();
    CHECK(pipe2(start, O_CLOEXEC) == 0 && pipe2(ready, O_CLOEXEC) == 0);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        pid_t child = fork();

        CHECK(child >= 0);
        if (child == 0) {
            if (!is("waiting"))
                CHECK(dup2(start[0], STDIN_FILENO) >= 0 && dup2(ready[1], STDOUT_FILENO) >= 0);
            close(start[1]);
            close(ready[1]);
            if (is("programs"))
                execl(*argv, *argv, way, NULL);
            return work();
        }
        if (is("queue") || is("killed"))
            CHECK(wait(NULL) == child);
    }
    close(ready[1]);
    await_end_of(ready[0]);
    if (is("orphans"))
        return 0;
    close(start[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
