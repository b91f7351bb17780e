// expect: leak_here 2064 2
// Allocates in the handler of a signal that it raises itself, on an alternate stack with a guard
// page below and 3 KiB more than the kernel needs. The second time is a thread's first allocation.
#include "host.h"

#include "instructions.h"

#include <signal.h>
#include <sys/mman.h>

DEFINE_LEAK_HERE(1032)

enum { GUARD = ANY_PAGE, ROOM = 3072 };

static void on_signal(int sig)
{
    leak_here();
    CHECK(sig == SIGUSR1);
}

static void *raise_on_small_stack(void *unused)
{
    size_t size = sysconf(_SC_MINSIGSTKSZ) + ROOM;
    char *area =
        mmap(NULL, GUARD + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area, GUARD, PROT_NONE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = area + GUARD, .ss_size = size}, NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
    return unused;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    churn(1); // the loader needs a lot of stack to bind malloc
    raise_on_small_stack(NULL);
    run_thread(raise_on_small_stack, NULL);
    return 0;
}
