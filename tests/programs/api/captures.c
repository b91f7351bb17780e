// Captures once, in the situation that its argument names, and prints the two results.
#define _GNU_SOURCE
#include "hosts/instructions.h"

#include <nmt.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// Each traps with the stack pointer that it is given, or in code that has no unwind data.
void trap_on_stack(void *stack);
void trap_bare(void);
void call_bare(void (*function)(void), void *frame_register);
DEFINE_CODE(trap_on_stack, ".cfi_startproc\n" TRAP_ON_STACK ".cfi_endproc\n");
DEFINE_CODE(trap_bare, TRAP_WITHOUT_FRAME);
DEFINE_CODE(call_bare, CALL_WITH_FRAME);

static size_t room = 64;
static int count, end;

static void capture(int number, siginfo_t *information, void *context)
{
    void *addresses[64];

    (void)number, (void)information;
    count = nmt_capture(context, addresses, room, &end);
    SKIP_TRAP(context);
}

__attribute__((noinline)) static void trap(void)
{
    __asm__ volatile(TRAP "nop");
}

static void destroy(void *value)
{
    static int rounds;

    // In the second round, every other key's destructor has run.
    if (rounds++ == 0)
        pthread_setspecific(*(pthread_key_t *)value, value);
    else
        trap();
}

static void *exit_with_key(void *key)
{
    pthread_key_create(key, destroy);
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

int main(int argc, char **argv)
{
    static char signal_stack[1 << 16];
    struct sigaction action = {.sa_sigaction = capture, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    const char *situation = argv[argc - 1];
    pthread_key_t key;
    pthread_t thread;

    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGTRAP, &action, NULL);
    if (strcmp(situation, "full") == 0)
        room = 2;
    if (strcmp(situation, "bare") == 0) {
        trap_bare();
    } else if (strcmp(situation, "under_bare") == 0) {
        call_bare(trap, NULL);
    } else if (strcmp(situation, "unreadable") == 0) {
        trap_on_stack(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    } else if (strcmp(situation, "exiting") == 0) {
        pthread_create(&thread, NULL, exit_with_key, &key);
        pthread_join(thread, NULL);
    } else {
        trap();
    }
    printf("%d %d\n", count, end);
}
