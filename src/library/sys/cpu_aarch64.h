/* aarch64's part of cpu.h, which alone includes it. It needs no more than Armv8.0. */

enum {
    CPU_LARGEST_PAGE = 64 << 10,
    CPU_USER_ADDRESS_BITS = 48, /* the kernel maps nothing higher unless it is asked to */

    /* A call leaves its return address in a register, which the callee saves where it likes. */
    CPU_HAS_LINK_REGISTER = true,

    /* DWARF's numbers. */
    CPU_FRAME_REGISTER = 29,
    CPU_RETURN_REGISTER = 30,
    CPU_STACK_REGISTER = 31,
    CPU_PC_REGISTER = 32,
    CPU_SPARE_REGISTER = 33, /* none: every frame is found from the stack or frame register */

    CPU_LONGEST_CALL = 4,

    CPU_ELF_MACHINE = EM_AARCH64,

    /* The relocations that store a symbol's address: for the PLT, in the GOT, and in data. */
    CPU_RELOCATION_CALL = R_AARCH64_JUMP_SLOT,
    CPU_RELOCATION_ADDRESS = R_AARCH64_GLOB_DAT,
    CPU_RELOCATION_WORD = R_AARCH64_ABS64,
};

#define CPU_VDSO_CLOCK "__kernel_clock_gettime"

/* As a seccomp filter knows it. */
#define CPU_AUDIT_ARCH AUDIT_ARCH_AARCH64

/* The stack pointer of a function's caller. clang's __builtin_dwarf_cfa gives something else. */
#if __clang_major__ >= 15
#define CPU_CFA() ((const uintptr_t *)__builtin_sponentry())
#elif !defined __clang__ || defined __clang_analyzer__
#define CPU_CFA() ((const uintptr_t *)__builtin_dwarf_cfa())
#else
#error "on aarch64, libnmt.so needs gcc, or clang 15 or later"
#endif

/* Each is shifted past half of the number of words from the base up to the frame register. */
struct cpu_caller {
    uint64_t pc, base;
};

#define CPU_CALLER()                                                                               \
    cpu_caller_at((uintptr_t)__builtin_return_address(0), CPU_CFA() - 1,                           \
                  *(const uintptr_t *)__builtin_frame_address(0))

static inline struct cpu_caller cpu_caller_at(uintptr_t pc, const uintptr_t *base, uintptr_t frame)
{
    uint64_t words = (frame - (uintptr_t)base) / sizeof frame;

    if (frame % sizeof frame != 0 || words > UINT32_MAX)
        words = 0;
    return (struct cpu_caller){pc << 16 | words >> 16, (uintptr_t)base << 16 | (uint16_t)words};
}

static inline uintptr_t cpu_caller_pc(struct cpu_caller caller)
{
    return caller.pc >> 16;
}

static inline const uintptr_t *cpu_caller_base(struct cpu_caller caller)
{
    return (const uintptr_t *)(caller.base >> 16);
}

static inline uintptr_t cpu_caller_frame(struct cpu_caller caller)
{
    uint32_t words = (uint32_t)caller.pc << 16 | (uint16_t)caller.base;

    return words == 0 ? 0 : (uintptr_t)(cpu_caller_base(caller) + words);
}

/* The kernel decides which bits hold a signature, so xpaclri is asked for the mask. It does nothing
 * on a processor that cannot sign. The compiler asks once in a function. */
static inline uintptr_t cpu_return_address(uintptr_t saved)
{
    register uintptr_t mask __asm__("x30") = (UINT64_C(1) << 55) - 4;

    __asm__("hint #7" : "+r"(mask));
    return saved & mask;
}

static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;

    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline void cpu_ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second)
{
    const uintptr_t words[6] = {request, first, second};
    register uintptr_t answer __asm__("x3") = 0;
    register const uintptr_t *question __asm__("x4") = words;

    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(question)
                     : "cc", "memory");
}

static inline const ucontext_t *cpu_signal_context(uintptr_t stack_pointer)
{
    return (const ucontext_t *)(stack_pointer + sizeof(siginfo_t));
}

/* The stack pointer and the PC follow the other registers, as their numbers do. */
static inline uintptr_t cpu_context_slot(const ucontext_t *context, unsigned number)
{
    return (uintptr_t)context->uc_mcontext.regs + number * sizeof(uintptr_t);
}

static inline void cpu_resume_at(ucontext_t *context, void (*function)(void))
{
    enum { AWAITS_BRANCH_TARGET = 3 << 10 };

    context->uc_mcontext.pc = (uintptr_t)function;
    context->uc_mcontext.pstate &= ~(uint64_t)AWAITS_BRANCH_TARGET;
}

static inline bool cpu_follows_call(const uint8_t *address)
{
    uint32_t code;

    memcpy(&code, address - sizeof code, sizeof code);
    /* bl; blr, with or without authentication */
    return code >> 26 == 0x25 || (code & 0xfefff000) == 0xd63f0000;
}

/* No load announces a store, and an atomic exchange would cost more than the faults. */
static inline uint32_t cpu_load_for_writing(_Atomic uint32_t *word)
{
    return load_relaxed(word);
}

/* Before Armv8.4, only an exclusive store of a pair is atomic. */
static inline void cpu_store_pair(struct ledger_pair *pair, struct ledger_pair value)
{
    uint64_t failed;

    __asm__ volatile("1: ldxp xzr, %0, %1; stlxp %w0, %2, %3, %1; cbnz %w0, 1b"
                     : "=&r"(failed), "+Q"(*pair)
                     : "r"(value.bytes), "r"(value.blocks));
}

static inline void cpu_add_own_pair(struct ledger_pair *pair, uint64_t bytes, uint64_t blocks)
{
    cpu_store_pair(pair, (struct ledger_pair){pair->bytes + bytes, pair->blocks + blocks});
}

/* What ldaxp gave is known to be whole only once a store has succeeded, so a pair that is not as
 * expected is stored again. */
static inline bool cpu_exchange_pair(struct ledger_pair *pair, struct ledger_pair *expected,
                                     struct ledger_pair fresh)
{
    struct ledger_pair found, stored;
    uint32_t failed;
    bool done;

    __asm__ volatile("1: ldaxp %0, %1, %5\n"
                     "cmp %0, %6; ccmp %1, %7, #0, eq; csel %2, %8, %0, eq; csel %3, %9, %1, eq\n"
                     "stlxp %w4, %2, %3, %5; cbnz %w4, 1b"
                     : "=&r"(found.bytes), "=&r"(found.blocks), "=&r"(stored.bytes),
                       "=&r"(stored.blocks), "=&r"(failed), "+Q"(*pair)
                     : "r"(expected->bytes), "r"(expected->blocks), "r"(fresh.bytes),
                       "r"(fresh.blocks)
                     : "cc", "memory");
    done = found.bytes == expected->bytes && found.blocks == expected->blocks;
    *expected = found;
    return done;
}

static inline bool cpu_go_is_exit(const uint8_t *code)
{
    static const uint32_t expected[] = {
        0xb9800be0, /* ldrsw x0, [sp, #8] */
        0xd2800bc8, /* mov x8, #SYS_exit_group */
        0xd4000001, /* svc #0 */
        0xd65f03c0, /* ret */
    };

    return memcmp(code, expected, sizeof expected) == 0;
}

/* The jump leaves no room for the instruction that loads the status. */
#define CPU_GO_ENTRY
#define CPU_GO_STATUS(status) ((void)(status), (int)CPU_CFA()[1])

static inline void cpu_go_write_exit(uint8_t code[CPU_GO_EXIT_SIZE], void (*target)(int status))
{
    static const uint32_t jump[] = {0x58000050, 0xd61f0200}; /* ldr x16, 1f; br x16; 1: */

    memcpy(code, jump, sizeof jump);
    memcpy(code + sizeof jump, &target, sizeof target);
}

static inline _Noreturn void cpu_call_on_stack(void (*function)(int), int argument, void *top)
{
    register int x0 __asm__("x0") = argument;

    __asm__ volatile("mov sp, %2; blr %0" : : "r"(function), "r"(x0), "r"(top) : "memory");
    __builtin_unreachable();
}

/* Of v8 to v15, the caller may keep the lower halves. */
// clang-format off
#define CPU_ROUTINES                                                                               \
    CPU_BEGIN(cpu_scrub)                                                                           \
    ".cfi_startproc\n"                                                                             \
    ".irp r,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\r, xzr\n .endr\n"                  \
    ".irp r,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"                     \
    "movi v\\r\\().2d, #0\n .endr\n"                                                               \
    ".irp r,8,9,10,11,12,13,14,15\n fmov d\\r, d\\r\n .endr\n"                                     \
    "sub sp, sp, #1024; .cfi_adjust_cfa_offset 1024\n"                                             \
    "mov x1, #1024\n"                                                                              \
    "1: subs x1, x1, #16; str q0, [sp, x1]; b.ne 1b\n"                                             \
    "add sp, sp, #1024; .cfi_adjust_cfa_offset -1024\n"                                            \
    "ret\n"                                                                                        \
    ".cfi_endproc\n"                                                                               \
    CPU_END(cpu_scrub)                                                                             \
    CPU_BEGIN(cpu_pause_for_ever)                                                                  \
    "sub sp, sp, #128; stp x0, x1, [sp]; stp x2, x3, [sp, #16]; str x8, [sp, #32]\n"               \
    "1: .irp r,0,1,2,3\n mov x\\r, xzr\n .endr\n"                                                  \
    "mov x8, #73; svc #0; b 1b\n" /* ppoll */                                                      \
    CPU_END(cpu_pause_for_ever)                                                                    \
    CPU_BEGIN(cpu_return_from_signal)                                                              \
    "mov x8, #139; svc #0\n" /* rt_sigreturn */                                                    \
    CPU_END(cpu_return_from_signal)
// clang-format on
