// expect: leak_here 4184 4
// Allocates in all three fork handlers, which it registers before any constructor runs.
#include "host.h"

DEFINE_LEAK_HERE(1046)

static void handler(void)
{
    churn_stacks(3);
    leak_here();
}

static void register_handlers(void)
{
    CHECK(pthread_atfork(handler, handler, handler) == 0);
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = register_handlers;

int main(void)
{
    pid_t child = fork();
    if (child == 0)
        exit(0);
    CHECK(exit_code(child) == 0);
    leak_here();
    return 0;
}
