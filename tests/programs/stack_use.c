// Prints how many bytes of stack an allocation takes in each of the coldest cases, as lines of
// "CASE BYTES". Link with -z now: the loader takes more stack than any of them to bind a symbol.
#include "hosts/host.h"

#include <ucontext.h>

enum { PAINT = 0xa5 };

static size_t stack_used_by(void (*function)(void))
{
    static unsigned char stack[65536];
    ucontext_t caller, fiber;

    memset(stack, PAINT, sizeof stack);
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    CHECK(swapcontext(&caller, &fiber) == 0);

    size_t untouched = 0;
    while (stack[untouched] == PAINT)
        untouched++;
    return sizeof stack - untouched;
}

static void allocate(void)
{
    churn(1);
}

static void allocate_from_many_stacks(void)
{
    churn_stacks(14);
}

static size_t first, in_new_thread;

static void before_libraries(void)
{
    first = stack_used_by(allocate);
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = before_libraries;

static void *measure_thread(void *unused)
{
    in_new_thread = stack_used_by(allocate);
    return unused;
}

// usage: stack_use PLUGIN
int main(int argc, char **argv)
{
    CHECK(argc == 2);
    pid_t child = fork();
    if (child == 0) {
        printf("after_fork %zu\n", stack_used_by(allocate));
        return 0;
    }
    run_thread(measure_thread, NULL);
    printf("first %zu\nnew_thread %zu\n", first, in_new_thread);
    plugin_function *in_plugin = find_function(dlopen(argv[1], RTLD_NOW), "leak_here");
    printf("new_library %zu\n", stack_used_by(in_plugin));
    printf("growing_tables %zu\n", stack_used_by(allocate_from_many_stacks));
    return exit_code(child);
}
