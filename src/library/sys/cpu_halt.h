/* The instructions with which a signal handler leaves its thread waiting for ever. */
#ifndef NMT_SYS_CPU_HALT_H
#define NMT_SYS_CPU_HALT_H

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

/* As the kernel takes it. glibc's sigaction refuses the signals that it keeps for itself. */
struct cpu_signal_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

enum { CPU_HAS_RESTORER = 0x04000000 };

__attribute__((naked, unused)) static void cpu_return_from_signal(void)
{
    __asm__("mov $15, %eax; syscall"); /* rt_sigreturn */
}

/* Past the red zone, it saves the registers that the call of pause changes. */
__attribute__((naked, unused)) static void cpu_pause_for_ever(void)
{
    __asm__("lea -128(%rsp), %rsp; push %rax; push %rcx; push %r11\n"
            "1: mov $34, %eax; syscall; jmp 1b");
}

/* Once the handler has returned, a leak scan finds the thread's stack and registers as the signal
 * found them. */
static inline void cpu_halt_on_return(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)cpu_pause_for_ever;
    memset(&context->uc_sigmask, 0xff, sizeof(uint64_t));
}

#endif
