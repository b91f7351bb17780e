#include "base/memory.h"
#include "proc/arch.h"
#include "proc/peek.h"
#include "proc/procfs.h"

#include <cpuid.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

enum { CODE_SEGMENT_32 = 0x23, GO_SWITCH_WITHIN = 48 };

/* The places of the registers that have no role. */
enum { RBX = REGISTERS_LINK + 1, R12, R13, R14, R15, RDX, RCX, RSI, RDI, R8, R9, R10, R11, COUNT };

/* ptrace's, which lie in a thread's general words. */
struct __attribute__((may_alias)) general_registers {
    uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax;
    uint64_t rip, cs, eflags, rsp, ss, fs_base, gs_base, segments[4];
};

_Static_assert(sizeof(struct general_registers) == sizeof(struct user_regs_struct) &&
                   sizeof(struct general_registers) <= sizeof((struct arch_thread){0}.general),
               "they fit");

/* clang-format off */
static const uint8_t errand_code[] = {
    0x49, 0x89, 0xc4,                            /* mov %rax, %r12 */
    0x45, 0x89, 0x2e,                            /* mov %r13d, (%r14) */
    0x89, 0xdf, 0x85, 0xff, 0x78, 0x07,          /* mov %ebx, %edi; test %edi, %edi; js past the */
    0xb8, SYS_close, 0, 0, 0, 0x0f, 0x05,        /* system call */
    0xb8, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05,
};
/* clang-format on */

const struct arch arch = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .address_bits = 47,
    .red_zone = 128,
    .register_count = COUNT,
    .dwarf_numbers = {16, 7, 6, 0, -1, 3, 12, 13, 14, 15, 1, 2, 4, 5, 8, 9, 10, 11},
    .callee_saved = REGISTERS_BIT(REGISTERS_FRAME) | (REGISTERS_BIT(R15 + 1) - REGISTERS_BIT(RBX)),
    .return_register = REGISTERS_PC,
    .descriptor_header_words = 88,
    .errand_code = errand_code,
    .errand_code_size = sizeof errand_code,
};

bool arch_read_thread(int tid, struct arch_thread *thread)
{
    struct general_registers *held = (void *)thread->general;

    if (ptrace(PTRACE_GETREGS, tid, NULL, held) != 0)
        return false;
    thread->stack_pointer = held->rsp;
    thread->thread_pointer = held->fs_base;
    thread->pc = held->rip;
    return true;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the kernel writes them
size_t arch_read_vectors(int tid, uint64_t words[ARCH_VECTOR_WORDS])
{
    struct iovec room = {words, ARCH_VECTOR_WORDS * sizeof *words};

    /* The second set is all that a processor without XSAVE has. */
    if (ptrace(PTRACE_GETREGSET, tid, (long)NT_X86_XSTATE, &room) != 0 &&
        ptrace(PTRACE_GETREGSET, tid, (long)NT_PRFPREG, &room) != 0)
        return 0;
    return room.iov_len / sizeof *words;
}

bool arch_write_thread(int tid, const struct arch_thread *thread)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, thread->general) == 0;
}

bool arch_write_vectors(int tid, const uint64_t *words, size_t count)
{
    struct iovec state = {(void *)words, count * sizeof *words};

    return ptrace(PTRACE_SETREGSET, tid,
                  (long)(state.iov_len > sizeof(struct _fpstate) ? NT_X86_XSTATE : NT_PRFPREG),
                  &state) == 0;
}

struct arch_system_call arch_system_call_of(const struct arch_thread *thread)
{
    const struct general_registers *held = (const void *)thread->general;

    return (struct arch_system_call){
        held->cs == CODE_SEGMENT_32 ? -1 : (long)held->orig_rax,
        {held->rdi, held->rsi, held->rdx, held->r10, held->r8, held->r9},
        (long)held->rax};
}

void arch_set_system_call(struct arch_thread *thread, const struct arch_system_call *call)
{
    struct general_registers *held = (void *)thread->general;
    uint64_t *const places[] = {&held->rdi, &held->rsi, &held->rdx,
                                &held->r10, &held->r8,  &held->r9};

    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        *places[i] = call->arguments[i];
    held->rax = (uint64_t)call->result;
}

long arch_modern_call(long number)
{
    switch (number) {
    case SYS_epoll_wait:
        return SYS_epoll_pwait;
    case SYS_poll:
        return SYS_ppoll;
    case SYS_select:
        return SYS_pselect6;
    case SYS_pause:
        return SYS_rt_sigsuspend;
    default:
        return number;
    }
}

bool arch_has_shadow_stack(int pid)
{
    return strstr(procfs_status(pid, "x86_Thread_features:").text, "shstk") != NULL;
}

bool arch_has_fragile_state(int tid)
{
    (void)tid;
    return false;
}

struct signal_frame {
    uint64_t return_address;
    ucontext_t context;
    int spare;
};

/* The kernel refuses an image that is longer than the thread's own signals get, so this ends with
 * the last part that is in use. Returns 0 if the processor has no more than the old state. */
static uint32_t size_of_state(uint64_t parts)
{
    unsigned size = parts == 0 ? 0 : sizeof(struct _fpstate) + sizeof(struct _xsave_hdr);

    for (unsigned part = 2, length, offset, unused[2]; part < 63; part++) {
        if (parts >> part & 1 &&
            __get_cpuid_count(0xd, part, &length, &offset, &unused[0], &unused[1]))
            size = MAX(size, offset + length);
    }
    return size;
}

static void copy_state(char *to, const uint64_t *vectors, uint64_t parts, uint32_t size)
{
    const uint32_t last = FP_XSTATE_MAGIC2;
    struct _fpx_sw_bytes about = {FP_XSTATE_MAGIC1, size + sizeof last, parts | 3, size, {0}};

    memcpy(to, vectors, MAX(size, sizeof(struct _fpstate)));
    if (size != 0) {
        memcpy(to + sizeof(struct _fpstate) - sizeof about, &about, sizeof about);
        memcpy(to + size, &last, sizeof last);
    }
}

void *arch_make_frame(struct arch_errand *errand, uint64_t top, const struct arch_thread *thread,
                      const uint64_t *vectors, uint64_t signal_mask,
                      const struct arch_system_call *call)
{
    enum { SYSTEM_CALL_LENGTH = 2, HAS_STATE_AND_SEGMENT = 7 };
    const struct general_registers *held = (const void *)thread->general;
    uint64_t parts = vectors[sizeof(struct _fpstate) / sizeof *vectors];
    uint32_t size = size_of_state(parts);
    uint64_t state = (top - MAX(size, sizeof(struct _fpstate)) - ARCH_WORD) / 64 * 64;
    const uint64_t general[] = {held->r8,
                                held->r9,
                                held->r10,
                                held->r11,
                                held->r12,
                                held->r13,
                                held->r14,
                                held->r15,
                                held->rdi,
                                held->rsi,
                                held->rbp,
                                held->rbx,
                                held->rdx,
                                held->rax,
                                held->rcx,
                                held->rsp,
                                held->rip,
                                held->eflags,
                                held->cs | held->ss << 48};
    /* Flags that make no sense leave the thread's signal stack as it is. */
    struct signal_frame frame = {errand->return_code,
                                 {.uc_flags = HAS_STATE_AND_SEGMENT,
                                  .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                                  .uc_mcontext.fpregs = (fpregset_t)state},
                                 0};

    memcpy(frame.context.uc_mcontext.gregs, general, sizeof general);
    memcpy(&frame.context.uc_sigmask, &signal_mask, sizeof signal_mask);
    if (call != NULL) {
        frame.context.uc_mcontext.gregs[REG_RAX] = call->number;
        frame.context.uc_mcontext.gregs[REG_RIP] -= SYSTEM_CALL_LENGTH;
    }
    errand->frame = (state - sizeof frame) / 16 * 16 - ARCH_WORD;

    char *bytes = memory_allocate(top - errand->frame, 1);

    memcpy(bytes, &frame, sizeof frame);
    copy_state(bytes + (state - errand->frame), vectors, parts, size);
    return bytes;
}

void arch_begin_errand(struct arch_thread *thread, const struct arch_errand *errand)
{
    enum { DIRECTION_FLAG = 1 << 10 };
    struct general_registers *held = (void *)thread->general;

    held->rip = errand->function != 0 ? errand->function : errand->return_code;
    held->rsp = errand->frame + (errand->function != 0 ? 0 : ARCH_WORD);
    held->rdi = errand->arguments[0];
    held->rsi = errand->arguments[1];
    held->rdx = errand->arguments[2];
    held->rbx = (uint32_t)errand->descriptor;
    held->r13 = (uint32_t)errand->errno_value;
    held->r14 = errand->errno_address != 0 ? errand->errno_address
                                           : errand->frame + offsetof(struct signal_frame, spare);
    held->orig_rax = SYS_getpid;
    held->rax = 0;
    held->eflags &= ~(uint64_t)DIRECTION_FLAG;
}

bool arch_ends_errand(const struct arch_thread *thread, const struct arch_errand *errand,
                      uint64_t *result)
{
    *result = ((const struct general_registers *)thread->general)->r12;
    return thread->pc == errand->return_code + sizeof errand_code;
}

bool arch_registers_of(const struct arch_thread *thread, struct registers *registers)
{
    const struct general_registers *held = (const void *)thread->general;

    *registers = (struct registers){
        {held->rip, held->rsp, held->rbp, held->rax, 0, held->rbx, held->r12, held->r13, held->r14,
         held->r15, held->rdx, held->rcx, held->rsi, held->rdi, held->r8, held->r9, held->r10,
         held->r11},
        .known = REGISTERS_BIT(COUNT) - 1 - REGISTERS_BIT(REGISTERS_LINK),
    };
    return held->cs != CODE_SEGMENT_32;
}

uint64_t arch_plain_return(uint64_t saved)
{
    return saved;
}

/* The header points to itself twice. */
bool arch_is_descriptor(const uint64_t *words, uint64_t address)
{
    return words[0] == address && words[2] == address;
}

bool arch_read_ucontext(struct peek *peek, uint64_t context, struct registers *registers)
{
    static const int places[] = {REG_RIP, REG_RSP, REG_RBP, [RBX] = REG_RBX,
                                 REG_R12, REG_R13, REG_R14, REG_R15};
    gregset_t saved;

    if (!peek_read(peek, context + offsetof(ucontext_t, uc_mcontext.gregs), saved, sizeof saved))
        return false;
    for (int i = 0; i <= R15; i++)
        registers->values[i] = (uint64_t)saved[places[i]];
    registers->known =
        arch.callee_saved | REGISTERS_BIT(REGISTERS_STACK) | REGISTERS_BIT(REGISTERS_PC);
    return true;
}

bool arch_return_at_once(struct peek *peek, struct registers *registers)
{
    uint64_t top = registers->values[REGISTERS_STACK], address;

    if (!peek_word(peek, top, &address))
        return false;
    registers_set(registers, REGISTERS_PC, address);
    registers_set(registers, REGISTERS_STACK, top + ARCH_WORD);
    return true;
}

bool arch_return_from_frame(struct peek *peek, struct registers *registers)
{
    uint64_t frame = registers->values[REGISTERS_FRAME], saved;

    if (!peek_word(peek, frame, &saved))
        return false;
    registers->known = 0;
    registers_set(registers, REGISTERS_FRAME, saved);
    registers_set(registers, REGISTERS_STACK, frame + ARCH_WORD);
    return arch_return_at_once(peek, registers);
}

/* Handlers return into libc, whose unwind rules describe the signal's frame. */
bool arch_is_bare_signal_return(struct peek *peek, uint64_t address)
{
    (void)peek;
    (void)address;
    return false;
}

bool arch_return_from_signal(struct peek *peek, struct registers *registers)
{
    return arch_read_ucontext(peek, registers->values[REGISTERS_STACK], registers);
}

static bool has_code(struct peek *peek, uint64_t address, const char *code)
{
    char found[16];

    return peek_read(peek, address, found, strlen(code)) && memcmp(found, code, strlen(code)) == 0;
}

long arch_system_call_before(struct peek *peek, uint64_t address)
{
    struct __attribute__((packed)) {
        uint8_t move; /* mov $number, %eax */
        int32_t number;
        uint16_t call;
    } code;

    return peek_read(peek, address - sizeof code, &code, sizeof code) && code.move == 0xb8 &&
                   code.call == 0x050f
               ? code.number
               : -1;
}

/* makecontext plants the first byte of glibc's __start_context as a return address. It begins
 * `mov %rbx,%rsp; mov (%rsp),%rdi`, perhaps after endbr64. */
bool arch_is_fiber_start(struct peek *peek, uint64_t address)
{
    if (has_code(peek, address, "\xf3\x0f\x1e\xfa"))
        address += 4;
    return has_code(peek, address, "\x48\x89\xdc\x48\x8b\x3c\x24");
}

/* That of `call *OPERAND`, from the two bytes after its opcode; 0 if they make it no call. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
    static const size_t displacements[] = {0, 1, 4, 0};
    unsigned mode = modrm >> 6;
    bool has_sib = mode != 3 && (modrm & 7) == 4;
    bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;

    if ((modrm >> 3 & 7) != 2)
        return 0;
    return (has_sib ? 3 : 2) + (has_no_base ? 4 : displacements[mode]);
}

bool arch_follows_call(struct peek *peek, uint64_t address)
{
    enum { LONGEST = 7, DIRECT = 0xe8, DIRECT_LENGTH = 5, INDIRECT = 0xff };
    uint8_t code[LONGEST + 1] = {0};

    if (!peek_read(peek, address - LONGEST, code, LONGEST))
        return false;
    for (size_t i = 0; i + 2 <= LONGEST; i++) {
        if (code[i] == INDIRECT && i + indirect_call_length(code[i + 1], code[i + 2]) == LONGEST)
            return true;
    }
    return code[LONGEST - DIRECT_LENGTH] == DIRECT;
}

/* Its unwind rules end at the system call. */
bool arch_is_in_clone(struct peek *peek, uint64_t address, bool has_rules)
{
    return !has_rules &&
           has_code(peek, address - 2, "\x0f\x05\x48\x85\xc0"); /* syscall; test %rax,%rax */
}

bool arch_is_go_switch(struct peek *peek, uint64_t address)
{
    static const char restore[] = {0x48, (char)0x89, (char)0xf4}; /* mov %rsi, %rsp */
    char code[GO_SWITCH_WITHIN];

    return peek_read(peek, address, code, sizeof code) &&
           memmem(code, sizeof code, restore, sizeof restore) != NULL;
}
