/* Makes ledgers grow, then uses 1 MiB of shared memory itself, and prints the ledgers' storage.
 * usage: shared_memory plain|seccomp|chroot WORKERS LEVELS
 * The workers start at once, and each allocates from 2^LEVELS stacks. */
#include "hosts/seccomp.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { OWN_SIZE = 1 << 20 };

static void confine(const char *way)
{
    if (strcmp(way, "seccomp") == 0)
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &seccomp_filter) == 0);
    if (strcmp(way, "chroot") == 0)
        CHECK(chroot(".") == 0);
}

static long ledger_storage(void)
{
    glob_t files = {0};
    struct stat status;
    long bytes = 0;

    glob("/dev/shm/nmt-*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        bytes += stat(files.gl_pathv[i], &status) == 0 ? status.st_blocks * 512 : 0;
    globfree(&files);
    return bytes;
}

/* Returns when all that hold the pipe's other end have closed it. */
static void meet(const int ends[2])
{
    char byte;

    close(ends[1]);
    CHECK(read(ends[0], &byte, 1) == 0);
}

int main(int argc, char **argv)
{
    int start[2], grown[2], measured[2];

    CHECK(argc == 4 && pipe(start) == 0 && pipe(grown) == 0 && pipe(measured) == 0);
    for (long i = strtol(argv[2], NULL, 10); i > 0; i--) {
        if (fork() != 0)
            continue;
        meet(start);
        confine(argv[1]);
        churn_stacks((int)strtol(argv[3], NULL, 10));
        close(grown[1]);
        meet(measured);
        _exit(0);
    }
    meet(start);
    meet(grown);

    int fd = shm_open("/host", O_RDWR | O_CREAT, 0600);

    CHECK(fd >= 0 && ftruncate(fd, OWN_SIZE) == 0);
    memset(mmap(NULL, OWN_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 1, OWN_SIZE);
    printf("%ld\n", ledger_storage());
    meet(measured);
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    return 0;
}
