/* Starts COUNT children, each of which holds 1000 bytes.
 * usage: crowd WAY COUNT [END]
 *   herd     they all exit at one moment
 *   orphans  likewise, and their parent has exited first
 *   programs likewise, after each has called exec
 *   queue    each exits before the next starts
 *   killed   each is killed before the next starts
 *   waiting  they print their ids, and exit at the end of the input
 *   checked  like queue, but each one's report must be in ./out once it has been waited for
 *   reaped   likewise, and their parent is a subreaper that expects no other child
 *   families like checked, and each has a child of its own that is killed
 * END makes the parent leave no report: it is `kill`, or `exec` for an untracked program. */
#include "hosts/host.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>

DEFINE_LEAK_HERE(1000)

static const char *way;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static int is_checked(void)
{
    return is("checked") || is("reaped") || is("families");
}

static void check_reports(size_t count)
{
    glob_t found;

    CHECK(glob("out/*.txt", 0, NULL, &found) == 0 && found.gl_pathc == count);
    globfree(&found);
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
    if (is("families") && fork() == 0)
        raise(SIGKILL);
    wait(NULL);
    if (is("waiting"))
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    close(STDOUT_FILENO);
    if (!is("queue") && !is_checked())
        await_end_of(STDIN_FILENO);
    return 0;
}

static void follow(pid_t child, size_t count)
{
    if (is("queue") || is("killed") || is_checked())
        CHECK(wait(NULL) == child);
    if (is_checked())
        check_reports(is("families") ? 2 * count : count);
    if (is("reaped"))
        CHECK(waitpid(-1, NULL, WNOHANG) < 0);
}

int main(int argc, char **argv)
{
    int start[2], ready[2];

    way = argv[1];
    if (argc == 2)
        return work();
    CHECK(pipe2(start, O_CLOEXEC) == 0 && pipe2(ready, O_CLOEXEC) == 0);
    if (is("reaped"))
        CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    for (size_t count = 1; count <= strtoul(argv[2], NULL, 10); count++) {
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
        follow(child, count);
    }
    close(ready[1]);
    await_end_of(ready[0]);
    if (is("orphans"))
        return 0;
    close(start[1]);
    while (wait(NULL) > 0)
        continue;
    if (argc > 3 && strcmp(argv[3], "exec") == 0)
        execle("/bin/true", "true", NULL, (char *[]){NULL});
    if (argc > 3)
        raise(SIGKILL);
    return 0;
}
