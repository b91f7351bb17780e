/* Threads that stay in known places. Each argument starts one, under that name. The main thread
 * says "ready", and then echoes its input. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nmt.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone)) static
#define KEEP_FRAME() __asm__ volatile("")

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static sem_t arrived;
static int silent[2];

FRAME void wait_here(void)
{
    sem_post(&arrived);
    for (;;)
        pause();
}

FRAME void spin(void)
{
    sem_post(&arrived);
    for (;;)
        KEEP_FRAME();
}

__attribute__((always_inline)) static inline void take_lock(void)
{
    pthread_mutex_lock(&held);
    KEEP_FRAME();
}

FRAME void lock(void)
{
    sem_post(&arrived);
    take_lock();
}

FRAME void read_pipe(void)
{
    char byte;

    sem_post(&arrived);
    if (read(silent[0], &byte, 1) != 1)
        abort();
}

FRAME void handler(int signal)
{
    (void)signal;
    wait_here();
}

FRAME void interrupted(void)
{
    static char stack[1 << 16];

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

FRAME void call_null(void)
{
    static void (*volatile nothing)(void);

    signal(SIGSEGV, handler);
    nothing(); // NOLINT(clang-analyzer-core.CallAndMessage)
    KEEP_FRAME();
}

/* The vDSO faults as it stores the time zone, and so stays on the stack. */
FRAME void in_vdso(void)
{
    signal(SIGSEGV, handler);
    gettimeofday(&(struct timeval){0},
                 mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    KEEP_FRAME();
}

FRAME void recurse(int depth) // NOLINT(misc-no-recursion)
{
    if (depth > 0)
        recurse(depth - 1);
    else if (silent[0] >= 0)
        wait_here();
    KEEP_FRAME();
}

FRAME void deep(void)
{
    recurse(2000);
}

FRAME void run_code(const void *code, size_t size, const char *name)
{
    void *page =
        mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(page, code, size);
    __builtin___clear_cache(page, (char *)page + size);
    if (name != NULL)
        nmt_code_register(page, size, name);
    ((void (*)(void (*)(void)))page)(wait_here);
    KEEP_FRAME();
}

#ifdef __aarch64__
/* stp x29, x30, [sp, #-16]!; mov x29, sp; blr x0; udf */
static const unsigned with_frame[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0};
/* The same, but it saves x29 in the place of the return address too. */
static const unsigned with_false_frame[] = {0xa9bf77fd, 0x910003fd, 0xd63f0000, 0};
#else
/* push %rbp; mov %rsp,%rbp; call *%rdi; ud2 */
static const char with_frame[] = "\x55\x48\x89\xe5\xff\xd7\x0f\x0b";
/* The same, but it pushes thrice. So no return address is above rbp. */
static const char with_false_frame[] = "\x55\x55\x55\x48\x89\xe5\xff\xd7\x0f\x0b";
#endif

FRAME void generated(void)
{
    run_code(with_frame, sizeof with_frame, NULL);
}

FRAME void named(void)
{
    run_code(with_frame, sizeof with_frame, "compiled query");
}

FRAME void frameless(void)
{
    run_code(with_false_frame, sizeof with_false_frame, NULL);
}

FRAME void in_plugin(void)
{
    void (*call)(void (*)(void)) = dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_call");

    call(wait_here);
    KEEP_FRAME();
}

/* The child lives until the input says "release". */
FRAME void in_vfork(void)
{
    char byte;

    // NOLINTBEGIN(clang-analyzer-*)
    if (vfork() == 0) {
        sem_post(&arrived);
        _exit(read(silent[0], &byte, 1) != 1);
    }
    // NOLINTEND(clang-analyzer-*)
    puts("returned");
    fflush(stdout);
    wait_here();
}

static void *end_at_once(void *argument)
{
    return argument;
}

FRAME void churn(void)
{
    sem_post(&arrived);
    for (pthread_t thread; pthread_create(&thread, NULL, end_at_once, NULL) == 0;)
        pthread_join(thread, NULL);
}

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    {"spin", spin},           {"lock", lock},        {"read", read_pipe}, {"signal", interrupted},
    {"null", call_null},      {"vdso", in_vdso},     {"deep", deep},      {"generated", generated},
    {"named", named},         {"plugin", in_plugin}, {"vfork", in_vfork}, {"churn", churn},
    {"frameless", frameless},
};

static void *begin(void *name)
{
    void (*run)(void) = wait_here;

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(name, cases[i].name) == 0)
            run = cases[i].run;
    }
    pthread_setname_np(pthread_self(), name);
    run();
    return NULL;
}

int main(int argc, char **argv)
{
    char line[80];
    pthread_t thread;

    sem_init(&arrived, 0, 0);
    pthread_mutex_lock(&held);
    if (pipe(silent) != 0)
        return 1;
    for (int i = 1; i < argc; i++) {
        pthread_create(&thread, NULL, begin, argv[i]);
        sem_wait(&arrived);
    }
    puts("ready");
    fflush(stdout);
    while (fgets(line, sizeof line, stdin) != NULL) {
        if (strcmp(line, "leave\n") == 0)
            pthread_exit(NULL);
        if (strcmp(line, "release\n") == 0 && write(silent[1], "", 1) == 1)
            continue;
        fputs(line, stdout);
        fflush(stdout);
    }
    return 0;
}
