// driver FILE ROUNDS: follows the paths in FILE in a shuffled order, on three threads at once.
// driver FILE step: follows each once, and allocates in a signal handler after every instruction.
// driver FILE step_bound: likewise, after a round that binds all lazy calls.
#include "hosts/host.h"

#include "hosts/instructions.h"
#include "shapes.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { STACK = 8 << 20, PAGE = ANY_PAGE, MAX_PATHS = 256 };

static path paths[MAX_PATHS];
static unsigned path_count, rounds;
static volatile long stepping;
static _Thread_local path handed_over;
static _Thread_local unsigned seed;

unsigned vary(unsigned limit)
{
    seed = seed * 1103515245 + 12345;
    return (seed >> 16) % limit;
}

void use(void *memory, ...)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

void allocate(path rest)
{
    (void)rest;
    if (!stepping)
        churn(1);
}

void resolving(void)
{
    path rest = handed_over;
    FOLLOW(rest);
}

void by_lazy_binding(path rest)
{
    handed_over = rest;
    bound_lazily();
    use(NULL);
}

static int compare(const void *left, const void *right, void *rest)
{
    FOLLOW((path)rest);
    return left < right;
}

void by_qsort(path rest)
{
    int pair[2] = {0};
    qsort_r(pair, 2, sizeof *pair, compare, (void *)rest);
}

static void on_signal(int number)
{
    (void)number;
    resolving();
}

void by_signal(path rest)
{
    handed_over = rest;
    CHECK(raise(SIGUSR1) == 0);
}

// A read past either end faults.
static char *map_stack(void)
{
    char *pages = mmap(NULL, STACK + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && mprotect(pages + PAGE, STACK, PROT_READ | PROT_WRITE) == 0);
    return pages + PAGE;
}

static void unmap_stack(char *stack)
{
    CHECK(munmap(stack - PAGE, STACK + 2 * PAGE) == 0);
}

void by_alternate_stack(path rest)
{
    stack_t stack = {.ss_sp = map_stack(), .ss_size = STACK}, old;
    CHECK(sigaltstack(&stack, &old) == 0);
    handed_over = rest;
    CHECK(raise(SIGUSR2) == 0 && sigaltstack(&old, NULL) == 0);
    unmap_stack(stack.ss_sp);
}

void by_fiber(path rest)
{
    ucontext_t fiber, back;
    CHECK(getcontext(&fiber) == 0);
    fiber.uc_stack = (stack_t){.ss_sp = map_stack(), .ss_size = STACK};
    fiber.uc_link = &back;
    handed_over = rest;
    makecontext(&fiber, resolving, 0);
    CHECK(swapcontext(&back, &fiber) == 0);
    unmap_stack(fiber.uc_stack.ss_sp);
}

static void *follow_in_thread(void *rest)
{
    FOLLOW((path)rest);
    return NULL;
}

void by_thread(path rest)
{
    run_thread(follow_in_thread, (void *)rest);
}

static void *follow_shuffled(void *first_seed)
{
    seed = (unsigned long)first_seed;
    for (unsigned i = 0; i < rounds * path_count; i++) {
        path rest = paths[vary(path_count)];
        FOLLOW(rest);
    }
    return NULL;
}

static void on_step(int number)
{
    (void)number;
    churn(1);
}

// Resumes the child until it next stops.
static void resume(enum __ptrace_request how, pid_t child, long signal)
{
    int status;
    CHECK(ptrace(how, child, NULL, signal) == 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFSTOPPED(status));
}

// Each trap of a step is replaced by a signal, whose handler runs freely up to its return.
static _Noreturn void step_through(pid_t child)
{
    struct __ptrace_syscall_info call;

    CHECK(waitpid(child, NULL, 0) == child);
    CHECK(ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) == 0);
    while (ptrace(PTRACE_PEEKDATA, child, &stepping, NULL) == true) {
        long signal = SIGUSR1;
        resume(PTRACE_SINGLESTEP, child, 0);
        do {
            resume(PTRACE_SYSCALL, child, signal);
            CHECK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0);
            signal = 0;
        } while (call.op != PTRACE_SYSCALL_INFO_ENTRY || call.entry.nr != SYS_rt_sigreturn);
        resume(PTRACE_SYSCALL, child, 0);
    }
    CHECK(ptrace(PTRACE_DETACH, child, NULL, 0) == 0);
    _exit(exit_code(child));
}

static void follow_stepwise(void)
{
    pid_t child = fork();

    if (child != 0)
        step_through(child);
    CHECK(signal(SIGUSR1, on_step) != SIG_ERR && ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    stepping = true;
    CHECK(raise(SIGSTOP) == 0); // no step gets through the exclusive stores of our `kill`
    for (unsigned i = 0; i < path_count; i++)
        FOLLOW(paths[i]);
    stepping = false;
}

static void read_paths(const char *name)
{
    static unsigned char bytes[1 << 16];
    FILE *file = fopen(name, "rb");
    CHECK(file != NULL);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    for (size_t i = 0; i < size && path_count < MAX_PATHS; i++) {
        if (i == 0 || bytes[i - 1] == END)
            paths[path_count++] = &bytes[i];
    }
    CHECK(fclose(file) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    read_paths(arguments[1]);
    if (strncmp(arguments[2], "step", strlen("step")) == 0) {
        for (unsigned i = 0; i < path_count && strcmp(arguments[2], "step_bound") == 0; i++)
            FOLLOW(paths[i]);
        follow_stepwise();
        return 0;
    }
    rounds = atoi(arguments[2]);

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_NODEFER};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    action.sa_flags |= SA_ONSTACK;
    CHECK(sigaction(SIGUSR2, &action, NULL) == 0);

    pthread_t threads[2];
    for (unsigned long i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, follow_shuffled, (void *)(i + 1)) == 0);
    follow_shuffled(NULL);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
