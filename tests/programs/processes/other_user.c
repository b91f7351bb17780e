/* Run as root. A descendant becomes nobody, and forks workers until root has run a program, or for
 * 8 s. Prints which came first. */
#include "hosts/host.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { NOBODY = 65534, BUSY = 20, MOST = 160, PAUSE_US = 50000 };

DEFINE_LEAK_HERE(1000)

static struct {
    atomic_int workers;
    atomic_bool is_done;
} * shared;

static void serve(void)
{
    for (; !shared->is_done && shared->workers < MOST; shared->workers++) {
        if (fork() == 0) {
            leak_here();
            _exit(0);
        }
        wait(NULL);
        usleep(PAUSE_US);
    }
}

int main(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    if (fork() == 0) {
        /* Only a later child has a ledger of that user's. */
        CHECK(setuid(NOBODY) == 0);
        if (fork() == 0)
            serve();
        wait(NULL);
        _exit(0);
    }
    while (shared->workers < BUSY)
        usleep(PAUSE_US);
    CHECK(system("true") == 0); // NOLINT(cert-env33-c)
    shared->is_done = 1;
    puts(shared->workers < MOST ? "while they went on" : "after the last");
    wait(NULL);
    return 0;
}
