/* Uses newer functions that it finds by name, and so finds in libnmt.so even where glibc lacks
 * them. Ends as `echo done`. */
#include "hosts/host.h"

#include <fcntl.h>
#include <time.h>

static int gate[2];

static void *wait_at_gate(void *result)
{
    CHECK(read(gate[0], &(char){0}, 1) == 1);
    return result;
}

int main(void)
{
    int (*join)(pthread_t, void **, clockid_t, const struct timespec *) =
        dlsym(RTLD_DEFAULT, "pthread_clockjoin_np");
    int (*execute)(int, const char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
    char *words[] = {"echo", "done", NULL};
    struct timespec until;
    pthread_t thread;
    void *result;

    CHECK(pipe(gate) == 0 && pthread_create(&thread, NULL, wait_at_gate, gate) == 0);
    clock_gettime(CLOCK_MONOTONIC, &until);
    CHECK(join(thread, &result, CLOCK_MONOTONIC, &until) == ETIMEDOUT);
    CHECK(join(thread, &result, CLOCK_BOOTTIME, &until) == EINVAL);
    until.tv_sec += 3600;
    CHECK(write(gate[1], "", 1) == 1);
    CHECK(join(thread, &result, CLOCK_MONOTONIC, &until) == 0 && result == gate);

    CHECK(execute(AT_FDCWD, "absent", words, environ, 0) == -1 && errno == ENOENT);
    return execute(open("/bin", O_RDONLY), "echo", words, environ, 0);
}
