/* The instructions with which Go's runtime ends a process, and those that take their place. */
#ifndef NMT_SYS_CPU_GO_H
#define NMT_SYS_CPU_GO_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Of runtime.exit, with the padding after it. It is also the least alignment of a function. */
enum { CPU_GO_EXIT_SIZE = 16 };

static inline bool cpu_go_is_exit(const uint8_t *code)
{
    static const uint8_t expected[CPU_GO_EXIT_SIZE] = {
        0x8b, 0x7c, 0x24, 0x08,       /* mov 8(%rsp), %edi */
        0xb8, 0xe7, 0x00, 0x00, 0x00, /* mov $SYS_exit_group, %eax */
        0x0f, 0x05, 0xc3,             /* syscall; ret */
        0xcc, 0xcc, 0xcc, 0xcc,
    };

    return memcmp(code, expected, sizeof expected) == 0;
}

/* For `target`: Go aligns its stack to 8 bytes only. */
#define CPU_GO_ENTRY __attribute__((force_align_arg_pointer))

static inline void cpu_go_write_exit(uint8_t code[CPU_GO_EXIT_SIZE], void (*target)(int status))
{
    static const uint8_t jump[CPU_GO_EXIT_SIZE] = {
        0x8b, 0x7c, 0x24, 0x08,                   /* mov 8(%rsp), %edi */
        0x48, 0xb8, 0,    0,    0, 0, 0, 0, 0, 0, /* movabs $target, %rax */
        0xff, 0xe0,                               /* jmp *%rax */
    };

    memcpy(code, jump, sizeof jump);
    memcpy(code + 6, &target, sizeof target);
}

/* `top` is aligned to 16, and `function` does not return. */
static inline _Noreturn void cpu_go_call_on_stack(void (*function)(int), int argument, void *top)
{
    __asm__ volatile("mov %2, %%rsp; call *%0"
                     :
                     : "a"(function), "D"(argument), "d"(top)
                     : "memory");
    __builtin_unreachable();
}

#endif
