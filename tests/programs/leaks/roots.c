/* usage: roots SCENE. Keeps blocks in the one way that the scene names, and loses 1111 bytes. */
#define _GNU_SOURCE
#include "leaks.h"
#include "programs/past_tracker.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "nmt.h"

enum { KEPT = 200, PAGE = 4096, STACK = 1 << 16 };

static void *volatile global;
static __thread void *volatile local;
static volatile int arrived;

APART void finish(void)
{
    lose(1111);
    scrub();
    await_scan();
    exit(0);
}

static void start(void *(*body)(void *))
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    while (!arrived)
        usleep(100);
}

/* Reveals the address in x9 or rax, moves it as `move` says, and spins. */
#ifdef __aarch64__
#define SPIN(hidden, move)                                                                         \
    __asm__ volatile("mvn x9, %1\n" move "\n mov x9, 1\n str w9, %0\n 1: b 1b"                     \
                     : "=m"(arrived)                                                               \
                     : "r"(hidden)                                                                 \
                     : "x9")
#else
#define SPIN(hidden, move)                                                                         \
    __asm__ volatile("not %%rax\n" move "\n xor %%eax, %%eax\n movl $1, %1\n 1: pause\n jmp 1b"    \
                     : "+a"(hidden), "=m"(arrived))
#endif

#define SPINNER(name, move)                                                                        \
    static void *name(void *unused)                                                                \
    {                                                                                              \
        uintptr_t hidden = hidden_block(KEPT);                                                     \
                                                                                                   \
        scrub();                                                                                   \
        SPIN(hidden, move);                                                                        \
        return unused;                                                                             \
    }                                                                                              \
    static void in_##name(void)                                                                    \
    {                                                                                              \
        start(name);                                                                               \
    }

#ifdef __aarch64__
SPINNER(general_register, "mov x7, x9")
SPINNER(vector_register, "mov v29.d[1], x9")
SPINNER(wide_register,
        ".arch_extension sve\n dup z2.d, 0\n insr z2.d, x9\n insr z2.d, xzr\n insr z2.d, xzr")
SPINNER(red_zone, "str x9, [sp]") /* it has no bytes */
#else
SPINNER(general_register, "mov %%rax, %%r11")
SPINNER(vector_register, "movq %%rax, %%xmm13")
SPINNER(wide_register, "movq %%rax, %%xmm1\n vinsertf128 $1, %%xmm1, %%ymm2, %%ymm2\n"
                       "vpxor %%xmm1, %%xmm1, %%xmm1")
SPINNER(red_zone, "mov %%rax, -128(%%rsp)")
#endif

static void in_odd_pointers(void)
{
    static volatile uintptr_t words[3];

    words[0] = ~hidden_block(KEPT) + KEPT - 1;
    words[1] = ~hidden_block(0);
    words[2] = ~hidden_block(KEPT) | UINT64_C(0xfff8) << 48;
    ESCAPE(words);
}

static void *fill_thread_storage(void *unused)
{
    pthread_key_t key;

    keep_at((void *)&local, KEPT);
    /* Past the first 32 keys, the values lie in a block of glibc's. */
    for (int i = 0; i < 40; i++)
        CHECK(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, malloc(KEPT)) == 0);
    scrub();
    return unused;
}

static void *hold_thread_storage(void *unused)
{
    fill_thread_storage(unused);
    arrived = 1;
    pause();
    return unused;
}

static void in_thread_storage(void)
{
    fill_thread_storage(NULL);
    start(hold_thread_storage);
}

static void *return_block(void *unused)
{
    (void)unused;
    return malloc(KEPT);
}

static void in_ended_threads(void)
{
    pthread_t unjoined, joined;
    void *result;

    CHECK(pthread_create(&unjoined, NULL, return_block, NULL) == 0);
    CHECK(pthread_create(&joined, NULL, return_block, NULL) == 0);
    CHECK(pthread_join(joined, &result) == 0);
    free(result);
}

static void *map(int flags, size_t size)
{
    long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                           flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);

    CHECK(address != -1);
    return (void *)address;
}

static void in_mappings(void)
{
    char *sealed = map(MAP_PRIVATE, PAGE), *sparse = map(MAP_PRIVATE, 8UL << 30);

    keep_at(map(MAP_SHARED, PAGE), KEPT);
    keep_at(sparse + (8UL << 30) - sizeof(void *), KEPT);
    /* On both sides of where one reading of the pagemap ends, and amid pages that are skipped. */
    keep_at(sparse + (16UL << 20) - sizeof(void *), KEPT);
    keep_at(sparse + (16UL << 20), KEPT);
    keep_at(sparse + (3UL << 30) + PAGE, KEPT);
    keep_at(sealed, KEPT);
    CHECK(mprotect(sealed, PAGE, PROT_NONE) == 0);
}

static void in_own_break(void)
{
    global = malloc(1);
    keep_at((char *)sbrk(PAGE) + 64, KEPT);
    /* The allocator goes on past the program's page. */
    for (int i = 0; i < 10; i++) {
        void **link = malloc(100000);

        *link = global;
        global = link;
    }
    keep_at(sbrk(PAGE), KEPT);
}

static void *fill_unseen_block(void *unused)
{
    static void *volatile unseen[2];
    static int count;

    unseen[count] = malloc_past_tracker(64);
    keep_at(unseen[count++], KEPT);
    scrub();
    arrived = count == 2;
    return unused;
}

static void in_unseen_blocks(void)
{
    fill_unseen_block(NULL);
    start(fill_unseen_block);
}

static void in_usable_tail(void)
{
    void **large = malloc(70001);

    global = malloc(97);
    ((void **)global)[malloc_usable_size(global) / sizeof(void *) - 1] = large;
    keep_at((char *)large + malloc_usable_size(large) - sizeof(void *), KEPT);
}

/* The pool keeps only its next free byte, and the blocks that it gave out are forgotten. */
static void in_arena(void)
{
    nmt_arena *arena = nmt_arena_create("pool");

    nmt_arena_push(arena);
    global = calloc(1, PAGE);
    nmt_tag_pop();
    nmt_arena_alloc(arena, global, 64);
    keep_at(global, KEPT);
    global = (char *)global + 64;
}

static void in_epoll(void)
{
    struct epoll_event event = {.data.ptr = malloc(KEPT)};

    CHECK(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
    explicit_bzero(&event, sizeof event);
}

static void in_kernel(void)
{
    static stack_t stack = {.ss_size = STACK};
    static struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2};
    timer_t timer;

    keep_at(&stack.ss_sp, STACK);
    keep_at(&event.sigev_value.sival_ptr, KEPT);
    CHECK(sigaltstack(&stack, NULL) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    stack.ss_sp = event.sigev_value.sival_ptr = NULL;
}

static void finish_in_handler(int signal)
{
    (void)signal;
    finish();
}

/* The frame that holds the block is suspended, far from the stack pointer. */
APART void leave_stack(void *stack, int by_signal)
{
    static ucontext_t suspended, fiber;
    struct sigaction action = {.sa_handler = finish_in_handler, .sa_flags = SA_ONSTACK};
    void *volatile frame[64];

    keep_at((void *)frame, KEPT);
    scrub();
    if (by_signal) {
        CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL) == 0);
        CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
    }
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    makecontext(&fiber, finish, 0);
    swapcontext(&suspended, &fiber);
}

static void in_fiber(void)
{
    leave_stack(malloc(STACK), 0);
}

static void in_signal_stack(void)
{
    leave_stack(map(MAP_PRIVATE, STACK), 1);
}

static void in_fiber_within_stack(void)
{
    char stack[STACK];

    leave_stack(stack, 0);
}

static void in_signal_stack_within_stack(void)
{
    char stack[STACK];

    leave_stack(stack, 1);
}

static void *outlive_main(void *main_thread)
{
    CHECK(pthread_join((pthread_t)main_thread, NULL) == 0);
    finish();
    return NULL;
}

static void in_main_exited(void)
{
    pthread_t thread;

    keep_at((void *)&local, KEPT);
    CHECK(pthread_create(&thread, NULL, outlive_main, (void *)pthread_self()) == 0);
    pthread_exit(NULL);
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, in_##name                                                                           \
    }

static const struct {
    const char *name;
    void (*prepare)(void);
} scenes[] = {
    SCENE(general_register),
    SCENE(vector_register),
    SCENE(wide_register),
    SCENE(red_zone),
    SCENE(odd_pointers),
    SCENE(thread_storage),
    SCENE(ended_threads),
    SCENE(mappings),
    SCENE(own_break),
    SCENE(unseen_blocks),
    SCENE(usable_tail),
    SCENE(arena),
    SCENE(epoll),
    SCENE(kernel),
    SCENE(fiber),
    SCENE(signal_stack),
    SCENE(fiber_within_stack),
    SCENE(signal_stack_within_stack),
    SCENE(main_exited),
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].prepare();
            finish();
        }
    }
    return 2;
}
