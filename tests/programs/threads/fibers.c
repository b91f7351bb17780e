/* Fibers in every state. The argument is how many wait alike. Says "ready" from one that runs. */
#define _GNU_SOURCE
#include <nmt.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone)) static
#define KEEP_FRAME() __asm__ volatile("")

enum { STACK_SIZE = 1 << 16 };

struct fiber {
    ucontext_t context, scheduler;
    struct nmt_registers registers;
    nmt_fiber *handle;
    char stack[STACK_SIZE];
};

static _Thread_local struct fiber *current;
static struct fiber *moved;
static sem_t arrived;

/* Saves where it was called from, as a scheduler's own switch would, and goes on at `next`. */
void save_and_leave(struct nmt_registers *registers, const ucontext_t *next);
#ifdef __aarch64__
__asm__(".text; .balign 4; save_and_leave: mov x2, sp; stp x30, x2, [x0]; str x29, [x0, 16];"
        "mov x0, x1; b setcontext");
#else
__asm__(".text; save_and_leave: mov (%rsp), %rax; mov %rax, (%rdi); lea 8(%rsp), %rax;"
        "mov %rax, 8(%rdi); mov %rbp, 16(%rdi); mov %rsi, %rdi; jmp setcontext@PLT");
#endif

FRAME void yield(void)
{
    swapcontext(&current->context, &current->scheduler);
    KEEP_FRAME();
}

FRAME void wait_for_mail(void)
{
    yield();
    KEEP_FRAME();
}

FRAME void yield_by_hand(void)
{
    save_and_leave(&current->registers, &current->scheduler);
    KEEP_FRAME();
}

FRAME void wait_by_hand(void)
{
    yield_by_hand();
    KEEP_FRAME();
}

FRAME void stay(int signal)
{
    (void)signal;
    sem_post(&arrived);
    for (;;)
        pause();
}

FRAME void take_signal(void)
{
    static char stack[STACK_SIZE];

    yield();
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = stay, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

FRAME void serve(void)
{
    yield();
    puts("ready");
    fflush(stdout);
    exit(getchar() != EOF);
}

static struct fiber *create(const char *name, void (*function)(void))
{
    struct fiber *fiber = calloc(1, sizeof *fiber);

    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    makecontext(&fiber->context, function, 0);
    if (function == wait_by_hand)
        fiber->handle = nmt_fiber_register_saved(name, &fiber->registers, fiber->stack, STACK_SIZE);
    else
        fiber->handle = nmt_fiber_register(name, &fiber->context, fiber->stack, STACK_SIZE);
    return fiber;
}

static struct fiber *resume(struct fiber *fiber)
{
    current = fiber;
    swapcontext(&fiber->scheduler, &fiber->context);
    return fiber;
}

/* Runs a fiber that it has not adopted. */
static void *adopt(void *stolen)
{
    pthread_setname_np(pthread_self(), "adopter");
    nmt_fiber_adopt(moved->handle);
    return resume(stolen);
}

static void *abandon(void *argument)
{
    resume(create("abandoned", wait_for_mail));
    return argument;
}

int main(int argc, char **argv)
{
    char name[32];
    pthread_t thread;

    sem_init(&arrived, 0, 0);
    for (long i = 0; argc > 1 && i < strtol(argv[1], NULL, 10); i++) {
        snprintf(name, sizeof name, "mail %ld", i);
        resume(create(name, wait_for_mail));
    }
    resume(create("by hand", wait_by_hand));
    create("never saved", wait_by_hand);
    create("new\033[2J", wait_for_mail);
    moved = resume(create("moved", wait_for_mail));
    pthread_create(&thread, NULL, adopt, resume(create("stolen", take_signal)));
    sem_wait(&arrived);
    pthread_create(&thread, NULL, abandon, NULL);
    pthread_join(thread, NULL);

    struct fiber *server = resume(create("server", serve));

    nmt_fiber_unregister(resume(create("gone", wait_for_mail))->handle);
    resume(server);
}
