/* x86-64's part of cpu.h, which alone includes it. */
#include "format/call_x86_64.h"

enum {
    CPU_LARGEST_PAGE = 4096,
    CPU_USER_ADDRESS_BITS = 47, /* the kernel maps nothing higher unless it is asked to */

    /* A call leaves its return address on the stack, directly below the callee's CFA. */
    CPU_HAS_LINK_REGISTER = false,

    /* DWARF's numbers. */
    CPU_SPARE_REGISTER = 3, /* rbx: the loader's trampolines keep their frame in it */
    CPU_FRAME_REGISTER = 6,
    CPU_STACK_REGISTER = 7,
    CPU_RETURN_REGISTER = 16,
    CPU_PC_REGISTER = 16,

    CPU_LONGEST_CALL = X86_64_LONGEST_CALL, /* in bytes, without prefixes */

    CPU_ELF_MACHINE = EM_X86_64,

    /* The relocations that store a symbol's address: for the PLT, in the GOT, and in data. */
    CPU_RELOCATION_CALL = R_X86_64_JUMP_SLOT,
    CPU_RELOCATION_ADDRESS = R_X86_64_GLOB_DAT,
    CPU_RELOCATION_WORD = R_X86_64_64,
};

#define CPU_VDSO_CLOCK "__vdso_clock_gettime"

/* As a seccomp filter knows it. */
#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

struct cpu_caller {
    const uintptr_t *return_slot;
    uintptr_t frame_register;
};

#define CPU_CALLER()                                                                               \
    ((struct cpu_caller){(const uintptr_t *)__builtin_frame_address(0) + 1,                        \
                         *(const uintptr_t *)__builtin_frame_address(0)})

static inline struct cpu_caller cpu_caller_at(uintptr_t pc, const uintptr_t *base, uintptr_t frame)
{
    (void)pc;
    return (struct cpu_caller){base, frame};
}

static inline uintptr_t cpu_caller_pc(struct cpu_caller caller)
{
    return *caller.return_slot;
}

static inline const uintptr_t *cpu_caller_base(struct cpu_caller caller)
{
    return caller.return_slot;
}

static inline uintptr_t cpu_caller_frame(struct cpu_caller caller)
{
    return caller.frame_register;
}

static inline uintptr_t cpu_return_address(uintptr_t saved)
{
    return saved;
}

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;

    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline void cpu_ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second)
{
    const uintptr_t words[6] = {request, first, second};
    uintptr_t answer = 0;

    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
}

static inline const ucontext_t *cpu_signal_context(uintptr_t stack_pointer)
{
    return (const ucontext_t *)stack_pointer;
}

static inline uintptr_t cpu_context_slot(const ucontext_t *context, unsigned number)
{
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

    return (uintptr_t)&context->uc_mcontext.gregs[places[number]];
}

static inline void cpu_resume_at(ucontext_t *context, void (*function)(void))
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)function;
}

static inline bool cpu_follows_call(const uint8_t *address)
{
    return x86_64_follows_call(address);
}

static inline uint32_t cpu_load_for_writing(_Atomic uint32_t *word)
{
    uint32_t value = 0;

    __asm__ volatile("xaddl %0, %1" : "+r"(value), "+m"(*(uint32_t *)word) : : "cc");
    return value;
}

/* Processors with AVX make an aligned store of one atomic. */
typedef uint64_t cpu_vector __attribute__((vector_size(16), may_alias));

static inline void cpu_store_pair(struct ledger_pair *pair, struct ledger_pair value)
{
    *(volatile cpu_vector *)pair = (cpu_vector){value.bytes, value.blocks};
}

static inline void cpu_add_own_pair(struct ledger_pair *pair, uint64_t bytes, uint64_t blocks)
{
    *(volatile cpu_vector *)pair = *(cpu_vector *)pair + (cpu_vector){bytes, blocks};
}

static inline bool cpu_exchange_pair(struct ledger_pair *pair, struct ledger_pair *expected,
                                     struct ledger_pair fresh)
{
    bool done;

    __asm__ volatile("lock cmpxchg16b %1"
                     : "=@ccz"(done), "+m"(*pair), "+a"(expected->bytes), "+d"(expected->blocks)
                     : "b"(fresh.bytes), "c"(fresh.blocks)
                     : "memory");
    return done;
}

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

/* Go aligns its stack to 8 bytes only. */
#define CPU_GO_ENTRY __attribute__((force_align_arg_pointer))
#define CPU_GO_STATUS(status) (status)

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

static inline _Noreturn void cpu_call_on_stack(void (*function)(int), int argument, void *top)
{
    __asm__ volatile("mov %2, %%rsp; call *%0"
                     :
                     : "a"(function), "D"(argument), "d"(top)
                     : "memory");
    __builtin_unreachable();
}

/* cpu_scrub moves the stack pointer, since valgrind objects to stores below it. */
// clang-format off
#define CPU_ROUTINES                                                                               \
    CPU_BEGIN(cpu_scrub)                                                                           \
    ".cfi_startproc\n"                                                                             \
    "mov %rdi, %rax\n"                                                                             \
    ".irp r,edx,esi,edi,r8d,r9d,r10d,r11d\n xor %\\r, %\\r\n .endr\n"                              \
    ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\r, %xmm\\r\n .endr\n"               \
    "mov $1024, %ecx\n"                                                                            \
    "sub %rcx, %rsp; .cfi_adjust_cfa_offset 1024\n"                                                \
    "1: .irp at,16,32,48,64\n movups %xmm0, -\\at(%rsp,%rcx)\n .endr\n"                            \
    "sub $64, %ecx; jnz 1b\n"                                                                      \
    "add $1024, %rsp; .cfi_adjust_cfa_offset -1024\n"                                              \
    "ret\n"                                                                                        \
    ".cfi_endproc\n"                                                                               \
    CPU_END(cpu_scrub)                                                                             \
    CPU_BEGIN(cpu_pause_for_ever)                                                                  \
    "lea -128(%rsp), %rsp; push %rax; push %rcx; push %r11\n"                                      \
    "1: mov $34, %eax; syscall; jmp 1b\n" /* pause */                                              \
    CPU_END(cpu_pause_for_ever)                                                                    \
    CPU_BEGIN(cpu_return_from_signal)                                                              \
    "mov $15, %eax; syscall\n" /* rt_sigreturn */                                                  \
    CPU_END(cpu_return_from_signal)
// clang-format on
