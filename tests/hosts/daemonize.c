// expect: leak_here 1007 1
// Becomes a daemon: two forks, setsid, chdir to the root and every descriptor but
// one closed. The daemon leaks and calls exit with output still buffered; the first
// process checks that output and the exit code.
#include "host.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

DEFINE_LEAK_HERE(1007)

static void run_daemon(int channel)
{
    alarm(10); // outside the caller's session, so never linger
    umask(0);
    CHECK(chdir("/") == 0);
    for (int fd = 0; fd < 4096; fd++)
        if (fd != channel)
            close(fd);
    for (int fd = 0; fd < 3; fd++)
        CHECK(open("/dev/null", O_RDWR) == fd);

    FILE *out = fdopen(channel, "w");
    CHECK(out != NULL && fputs("done", out) >= 0);
    leak_here();
    exit(42);
}

int main(void)
{
    int channel[2];
    CHECK(pipe(channel) == 0);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    pid_t child = fork();
    if (child == 0) {
        CHECK(setsid() != -1);
        pid_t grandchild = fork();
        if (grandchild == 0)
            run_daemon(channel[1]);
        _exit(grandchild < 0);
    }
    close(channel[1]);
    CHECK(exit_code(child) == 0);

    int status;
    char text[16] = "";
    CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 42);
    CHECK(read(channel[0], text, sizeof text - 1) == 4 && strcmp(text, "done") == 0);
    return 0;
}
