// expect: leak_here 8144 8
// Allocates on makecontext stacks that start out full of junk and lie between guard
// pages. Each fiber starts on one thread, ends on another and has its stack unmapped.
#include "host.h"

#include <sys/mman.h>
#include <ucontext.h>

DEFINE_LEAK_HERE(1018)

enum { FIBERS = 4, GUARD = 65536, STACK = 32768, AREA = GUARD + STACK + GUARD };

static ucontext_t scheduler, fibers[FIBERS];
static char *areas[FIBERS];
static int finished;

static void fiber_main(int index)
{
    leak_here();
    CHECK(swapcontext(&fibers[index], &scheduler) == 0);
    leak_here();
    finished++;
}

static void create_fiber(int index)
{
    areas[index] = mmap(NULL, AREA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(areas[index] != MAP_FAILED);
    char *stack = areas[index] + GUARD;
    CHECK(mprotect(stack, STACK, PROT_READ | PROT_WRITE) == 0);
    memset(stack, 0x5a, STACK);
    CHECK(getcontext(&fibers[index]) == 0);
    fibers[index].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    fibers[index].uc_link = &scheduler;
    makecontext(&fibers[index], (void (*)(void))fiber_main, 1, index);
}

static void *resume_all(void *unused)
{
    for (int i = 0; i < FIBERS; i++)
        CHECK(swapcontext(&scheduler, &fibers[i]) == 0);
    return unused;
}

int main(void)
{
    for (int i = 0; i < FIBERS; i++)
        create_fiber(i);
    resume_all(NULL);

    run_thread(resume_all, NULL);
    CHECK(finished == FIBERS);
    for (int i = 0; i < FIBERS; i++)
        CHECK(munmap(areas[i], AREA) == 0);
    return 0;
}
