// Leaves a call of malloc, or comes back into it, in the way that argv[1] names. Then keeps 1,000
// blocks of 1,000 bytes. Needs trapdoor.c.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>
#include <string_view>
#include <ucontext.h>
#include <unistd.h>

extern "C" __thread void (*trapdoor)();

static sigjmp_buf escape;
static void *volatile sink;

extern "C" __attribute__((noinline)) void keep(void * /*unused*/)
{
    for (int i = 0; i < 1000; i++)
        sink = malloc(1000);
}

// Through a pointer, since malloc is declared not to throw.
static void allocate_with(void (*function)())
{
    auto allocate = reinterpret_cast<void *(*)(size_t)>(dlsym(RTLD_DEFAULT, "malloc"));

    trapdoor = function;
    sink = allocate(32);
}

static void interrupt_with(void (*handler)(int))
{
    signal(SIGUSR1, handler);
    allocate_with([] { raise(SIGUSR1); });
}

static void *be_cancelled(void * /*unused*/)
{
    pthread_cleanup_push(keep, nullptr);
    pthread_cancel(pthread_self());
    allocate_with(pthread_testcancel);
    pthread_cleanup_pop(0);
    return nullptr;
}

static void jump_out()
{
    if (sigsetjmp(escape, 1) == 0)
        interrupt_with([](int) { siglongjmp(escape, 1); });
}

// The allocator waits by running a fiber that allocates, and then goes on with its call. The stack
// is busy by then, and has a frame pointer, so its guess is checked in two parts.
static void wait_in_fiber()
{
    static ucontext_t waiting, fiber;
    static char stack[1 << 16];

    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    fiber.uc_link = &waiting;
    makecontext(
        &fiber, [] { sink = malloc(77); }, 0);
    for (volatile int left = 1000; left > 0; left = left - 1) {
        sink = __builtin_alloca(left % 16 + 1);
        trapdoor = left > 1 ? nullptr : +[] { swapcontext(&waiting, &fiber); };
        sink = malloc(32);
    }
}

int main(int /*count*/, char **argv)
{
    std::string_view way = argv[1];
    pthread_t thread;

    if (way == "longjmp") {
        for (int i = 0; i < 3; i++)
            jump_out();
    } else if (way == "exception") {
        try {

            allocate_with([] { throw 1; });
        } catch (int) {
        }
    } else if (way == "cancel") {
        pthread_create(&thread, nullptr, be_cancelled, nullptr);
        return pthread_join(thread, nullptr);
    } else if (way == "handler") {
        interrupt_with([](int) { sink = malloc(77); });
    } else if (way == "fiber") {
        wait_in_fiber();
    } else if (way == "calloc") {
        sink = calloc(10, 10);
    }
    keep(nullptr);
}
