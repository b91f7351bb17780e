#include "proc/arch.h"
#include "proc/peek.h"

#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { CODE_SEGMENT_32 = 0x23 };

bool arch_read_thread(int tid, struct arch_thread *thread)
{
    if (ptrace(PTRACE_GETREGS, tid, NULL, &thread->general) != 0)
        return false;
    thread->stack_pointer = thread->general.rsp;
    thread->thread_pointer = thread->general.fs_base;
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

bool arch_registers_of(const struct arch_thread *thread, struct registers *registers)
{
    const struct user_regs_struct *held = &thread->general;

    *registers = (struct registers){
        {held->rax, held->rdx, held->rcx, held->rbx, held->rsi, held->rdi, held->rbp, held->rsp,
         held->r8, held->r9, held->r10, held->r11, held->r12, held->r13, held->r14, held->r15,
         held->rip},
        (1U << REGISTERS_COUNT) - 1,
    };
    return held->cs != CODE_SEGMENT_32;
}

bool arch_read_ucontext(struct peek *peek, uint64_t context, struct registers *registers)
{
    static const int places[REGISTERS_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    gregset_t saved;

    if (!peek_read(peek, context + offsetof(ucontext_t, uc_mcontext.gregs), saved, sizeof saved))
        return false;
    for (int i = 0; i < REGISTERS_COUNT; i++)
        registers->values[i] = (uint64_t)saved[places[i]];
    registers->known = ARCH_CALLEE_SAVED | 1U << REGISTERS_STACK | 1U << REGISTERS_PC;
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

static bool has_code(struct peek *peek, uint64_t address, const char *code)
{
    char found[16];

    return peek_read(peek, address, found, strlen(code)) && memcmp(found, code, strlen(code)) == 0;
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

bool arch_is_in_clone(struct peek *peek, uint64_t address)
{
    return has_code(peek, address - 2, "\x0f\x05\x48\x85\xc0"); /* syscall; test %rax,%rax */
}
