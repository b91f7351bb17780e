#include "base/memory.h"
#include "proc/arch.h"
#include "proc/peek.h"
#include "proc/procfs.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <ucontext.h>

/* The places of the registers that have no role: x19 to x28, d8 to d15, and x1 to x18. */
enum { X19 = REGISTERS_LINK + 1, D8 = X19 + 10, X1 = D8 + 8, COUNT = X1 + 18 };

/* Sets of registers that older headers lack. */
enum { SET_STREAMING = 0x40b, SET_MATRIX = 0x40c };

enum { ADDRESS_BITS = 48, INSTRUCTION = 4, SAVED_VECTORS = 8, GO_SWITCH_WITHIN = 12 };

#define SVC UINT32_C(0xd4000001)
#define CALL_X20 UINT32_C(0xd63f0280)
#define SET_X8(number) (UINT32_C(0xd2800008) | (uint32_t)(number) << 5)
#define LOAD_FROM_STACK(number, offset) (UINT32_C(0xf94003e0) | (offset) / 8 << 10 | (number))

struct __attribute__((may_alias)) general_registers {
    uint64_t x[31], sp, pc, pstate;
    uint64_t saved_vectors[SAVED_VECTORS]; /* d8 to d15, where a compiler may keep a pointer */
    uint64_t first_argument;               /* of the system call, whose result takes its place */
    int32_t call;                          /* its number, or -1 */
    bool is_32_bit;
};

_Static_assert(sizeof(struct general_registers) <= sizeof((struct arch_thread){0}.general) &&
                   (int)COUNT <= REGISTERS_COUNT,
               "they fit");

/* What ptrace gives of SVE. It has registers only while the thread uses more than their low part.
 */
struct scalable_state {
    uint32_t size, most_size;
    uint16_t length, most_length, flags, unused;
};

enum { HAS_SCALABLE_REGISTERS = 1 };

/* arch_read_vectors gives this much, and the scalable registers after it if it has any. */
struct __attribute__((may_alias, packed)) vector_state {
    struct user_fpsimd_struct plain;
    struct scalable_state scalable;
};

struct signal_frame {
    siginfo_t unused;
    ucontext_t context;
};

#define SAVED_IN_FRAME(number) offsetof(struct signal_frame, context.uc_mcontext.regs[number])

/* The harmless call that a thread may first finish overwrites x0. And the kernel takes from the
 * last call what it lets no tracer set: the first argument of a call to restart, and x7. */
static const uint32_t errand_code[] = {
    0xaa1403e0, /* mov x0, x20 */
    0xd63f0260, /* blr x19 */
    0xaa0003f4, /* mov x20, x0 */
    0xb90002d5, /* str w21, [x22] */
    0x2a1703e0, /* mov w0, w23 */
    0x37f80060, /* tbnz w0, #31, past the system call */
    SET_X8(SYS_close),
    SVC,
    LOAD_FROM_STACK(0, SAVED_IN_FRAME(0)),
    LOAD_FROM_STACK(7, SAVED_IN_FRAME(7)),
    SET_X8(SYS_rt_sigreturn),
    SVC,
    0x17fffffc, /* b to the loads, should nmt die just as it has made that call harmless */
};

enum { ERRAND_RETURNS_TO = 2 * INSTRUCTION };

static struct general_registers *registers_in(const struct arch_thread *thread)
{
    return (struct general_registers *)thread->general;
}

/* Returns how many bytes it read; 0 if it could not. */
static size_t read_set(int tid, long set, void *bytes, size_t size)
{
    struct iovec room = {bytes, size};

    return ptrace(PTRACE_GETREGSET, tid, set, &room) == 0 ? room.iov_len : 0;
}

static bool write_set(int tid, long set, const void *bytes, size_t size)
{
    return ptrace(PTRACE_SETREGSET, tid, set, &(struct iovec){(void *)bytes, size}) == 0;
}

bool arch_read_thread(int tid, struct arch_thread *thread)
{
    struct general_registers *held = registers_in(thread);
    struct user_fpsimd_struct vectors = {0};

    *thread = (struct arch_thread){0};

    size_t size = read_set(tid, NT_PRSTATUS, held, sizeof(struct user_regs_struct));

    held->call = -1;
    held->is_32_bit = size != sizeof(struct user_regs_struct);
    if (held->is_32_bit)
        return size != 0;
    held->first_argument = held->x[0];
    thread->stack_pointer = held->sp;
    thread->pc = held->pc;
    read_set(tid, NT_PRFPREG, &vectors, sizeof vectors);
    for (size_t i = 0; i < SAVED_VECTORS; i++)
        held->saved_vectors[i] = (uint64_t)vectors.vregs[8 + i];
    return read_set(tid, NT_ARM_SYSTEM_CALL, &held->call, sizeof held->call) != 0 &&
           read_set(tid, NT_ARM_TLS, &thread->thread_pointer, sizeof thread->thread_pointer) != 0;
}

bool arch_write_thread(int tid, const struct arch_thread *thread)
{
    const struct general_registers *held = registers_in(thread);

    return write_set(tid, NT_ARM_SYSTEM_CALL, &held->call, sizeof held->call) &&
           write_set(tid, NT_PRSTATUS, held, sizeof(struct user_regs_struct));
}

size_t arch_read_vectors(int tid, uint64_t words[ARCH_VECTOR_WORDS])
{
    struct vector_state *state = (struct vector_state *)words;
    size_t room = ARCH_VECTOR_WORDS * sizeof *words - sizeof state->plain;

    if (read_set(tid, NT_PRFPREG, words, sizeof state->plain) == 0)
        return 0;
    if (read_set(tid, NT_ARM_SVE, (char *)words + sizeof state->plain, room) == 0 ||
        !(state->scalable.flags & HAS_SCALABLE_REGISTERS))
        state->scalable = (struct scalable_state){0};
    return (sizeof state->plain + MIN(state->scalable.size, room)) / sizeof *words;
}

bool arch_write_vectors(int tid, const uint64_t *words, size_t count)
{
    size_t plain = sizeof(struct user_fpsimd_struct), size = count * sizeof *words;

    return size > plain ? write_set(tid, NT_ARM_SVE, (const char *)words + plain, size - plain)
                        : write_set(tid, NT_PRFPREG, words, plain);
}

static struct arch_system_call call_of(const struct general_registers *held, long number)
{
    return (struct arch_system_call){
        number,
        {held->first_argument, held->x[1], held->x[2], held->x[3], held->x[4], held->x[5]},
        (long)held->x[0]};
}

struct arch_system_call arch_system_call_of(const struct arch_thread *thread)
{
    return call_of(registers_in(thread), registers_in(thread)->call);
}

void arch_set_system_call(struct arch_thread *thread, const struct arch_system_call *call)
{
    struct general_registers *held = registers_in(thread);

    memcpy(held->x, call->arguments, sizeof call->arguments);
    held->x[0] = (uint64_t)call->result;
}

static bool is_call_next(int tid, const struct arch_thread *thread)
{
    uint64_t pair = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, thread->pc / ARCH_WORD * ARCH_WORD, 0);

    return !registers_in(thread)->is_32_bit &&
           (uint32_t)(pair >> thread->pc % ARCH_WORD * 8) == SVC;
}

/* The kernel still has the first argument, but shows it only for a thread that is in a call. */
static struct arch_system_call recall(int tid, const struct arch_thread *thread)
{
    const struct general_registers *held = registers_in(thread);
    struct arch_system_call call = call_of(held, (int32_t)held->x[8]);
    char *rest;

    write_set(tid, NT_ARM_SYSTEM_CALL, &(int32_t){(int32_t)call.number}, sizeof held->call);

    struct procfs_text line = procfs_value(procfs_path(tid, "syscall").text, "");

    write_set(tid, NT_ARM_SYSTEM_CALL, &held->call, sizeof held->call);
    if (strtol(line.text, &rest, 10) != call.number || rest == line.text)
        call.number = -1;
    call.arguments[0] = strtoull(rest, NULL, 16);
    return call;
}

static void rewind_call(struct arch_thread *thread, const struct arch_system_call *call)
{
    struct general_registers *held = registers_in(thread);

    held->x[0] = held->first_argument = call->arguments[0];
    thread->pc = held->pc -= INSTRUCTION;
}

/* At a system call, x7 tells the tracer which way the thread is going. */
static void complete_call(struct arch_thread *thread, const struct arch_thread *before)
{
    registers_in(thread)->first_argument = registers_in(before)->x[0];
    registers_in(thread)->x[7] = registers_in(before)->x[7];
}

/* clang-format off */
const struct arch arch = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .address_bits = ADDRESS_BITS,
    .register_count = COUNT,
    .dwarf_numbers = {32, 31, 29, 0, 30,
                      19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                      72, 73, 74, 75, 76, 77, 78, 79,
                      1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18},
    .callee_saved = REGISTERS_BIT(REGISTERS_FRAME) | (REGISTERS_BIT(X1) - REGISTERS_BIT(X19)),
    .return_register = REGISTERS_LINK,
    .descriptor_header_words = 24,
    .is_tls_above = true,
    .errand_code = errand_code,
    .errand_code_size = sizeof errand_code,
    .hidden_calls = &(const struct arch_hidden_calls){is_call_next, recall, rewind_call,
                                                      complete_call},
};
/* clang-format on */

long arch_modern_call(long number)
{
    return number;
}

/* A guarded control stack shows only as a flag of its mapping. */
bool arch_has_shadow_stack(int pid)
{
    const uint64_t may_have = UINT64_C(1) << 32;
    FILE *file =
        getauxval(AT_HWCAP) & may_have ? fopen(procfs_path(pid, "smaps").text, "re") : NULL;
    bool is_found = false;
    char line[256];

    if (file == NULL)
        return false;
    while (!is_found && fgets(line, sizeof line, file) != NULL)
        is_found =
            strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0 && strstr(line, " ss ") != NULL;
    fclose(file);
    return is_found;
}

static uint32_t size_of_record(struct scalable_state state)
{
    return (uint32_t)roundup(SVE_SIG_CONTEXT_SIZE((size_t)sve_vq_from_vl(state.length)),
                             (size_t)16);
}

static struct scalable_state scalable_state_of(int tid, long set)
{
    struct scalable_state state = {0};

    read_set(tid, set, &state, sizeof state);
    return state;
}

/* No ordinary function may be called in SME's streaming mode, or with its matrix in use. The frame
 * has room for vectors of 512 bits. */
bool arch_has_fragile_state(int tid)
{
    struct scalable_state vectors = scalable_state_of(tid, NT_ARM_SVE);
    size_t room = sizeof((mcontext_t){0}.__reserved) - sizeof(struct fpsimd_context) -
                  sizeof(struct _aarch64_ctx);

    return (vectors.flags & HAS_SCALABLE_REGISTERS && size_of_record(vectors) > room) ||
           scalable_state_of(tid, SET_STREAMING).flags & HAS_SCALABLE_REGISTERS ||
           scalable_state_of(tid, SET_MATRIX).size > sizeof vectors;
}

/* Zeros end the list. */
static void write_records(unsigned char *records, const struct vector_state *state)
{
    struct fpsimd_context plain = {
        {FPSIMD_MAGIC, sizeof plain}, state->plain.fpsr, state->plain.fpcr, {0}};

    memcpy(plain.vregs, state, sizeof plain.vregs);
    records = mempcpy(records, &plain, sizeof plain);
    if (state->scalable.size == 0)
        return;

    struct sve_context scalable = {{SVE_MAGIC, size_of_record(state->scalable)},
                                   .vl = state->scalable.length};

    memcpy(mempcpy(records, &scalable, sizeof scalable), state + 1,
           scalable.head.size - sizeof scalable);
}

void *arch_make_frame(struct arch_errand *errand, uint64_t top, const struct arch_thread *thread,
                      const uint64_t *vectors, uint64_t signal_mask,
                      const struct arch_system_call *call)
{
    const struct general_registers *held = registers_in(thread);

    errand->frame = (top - sizeof(struct signal_frame)) / 16 * 16;

    struct signal_frame *frame = memory_allocate(top - errand->frame, 1);
    mcontext_t *saved = &frame->context.uc_mcontext;

    /* Flags that make no sense leave the thread's signal stack as it is. */
    frame->context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE;
    memcpy(&frame->context.uc_sigmask, &signal_mask, sizeof signal_mask);
    memcpy(saved->regs, held->x, sizeof held->x);
    saved->sp = held->sp;
    saved->pc = held->pc;
    saved->pstate = held->pstate;
    if (call != NULL) {
        saved->regs[0] = call->arguments[0];
        saved->regs[8] = (uint64_t)call->number;
        saved->pc -= INSTRUCTION;
    }
    write_records(saved->__reserved, (const struct vector_state *)vectors);
    return frame;
}

void arch_begin_errand(struct arch_thread *thread, const struct arch_errand *errand)
{
    enum { BRANCH_TYPE = 3 << 10 }; /* if set, the next instruction must be a landing pad */
    struct general_registers *held = registers_in(thread);

    /* A result that asks for a restart must go. At the end of an errand, x0 is an argument. */
    if (!arch_ends_errand(thread, errand, &(uint64_t){0}))
        held->x[0] = 0;
    held->pc = errand->return_code + (errand->function != 0 ? 0 : ERRAND_RETURNS_TO);
    held->sp = errand->frame;
    held->x[1] = errand->arguments[1];
    held->x[2] = errand->arguments[2];
    held->x[19] = errand->function;
    held->x[20] = errand->arguments[0];
    held->x[21] = (uint32_t)errand->errno_value;
    held->x[22] = errand->errno_address != 0 ? errand->errno_address : errand->frame;
    held->x[23] = (uint32_t)errand->descriptor;
    held->x[29] = 0;
    held->pstate &= ~(uint64_t)BRANCH_TYPE;
    if (held->call >= 0)
        held->call = SYS_getpid;
}

bool arch_ends_errand(const struct arch_thread *thread, const struct arch_errand *errand,
                      uint64_t *result)
{
    *result = registers_in(thread)->x[20];
    return thread->pc == errand->return_code + sizeof errand_code - INSTRUCTION;
}

/* Sets all but the vectors. */
static void set_general(struct registers *registers, const void *x, uint64_t sp, uint64_t pc)
{
    *registers = (struct registers){0};
    for (int place = REGISTERS_FRAME; place < COUNT; place++) {
        uint64_t value;

        if (place >= D8 && place < X1)
            continue;
        memcpy(&value, (const char *)x + (ptrdiff_t)arch.dwarf_numbers[place] * ARCH_WORD,
               sizeof value);
        registers_set(registers, place, value);
    }
    registers_set(registers, REGISTERS_STACK, sp);
    registers_set(registers, REGISTERS_PC, pc);
}

bool arch_registers_of(const struct arch_thread *thread, struct registers *registers)
{
    const struct general_registers *held = registers_in(thread);

    set_general(registers, held->x, held->sp, held->pc);
    for (int i = 0; i < SAVED_VECTORS; i++)
        registers_set(registers, D8 + i, held->saved_vectors[i]);
    return !held->is_32_bit;
}

uint64_t arch_plain_return(uint64_t saved)
{
    return saved & ((UINT64_C(1) << ADDRESS_BITS) - 1);
}

/* The header is blank. But the table of the thread's keys points to their first block, which lies
 * just before it. */
bool arch_is_descriptor(const uint64_t *words, uint64_t address)
{
    enum { FIRST_BLOCK = 34, TABLE = FIRST_BLOCK + 64 };

    return words[TABLE] == address + FIRST_BLOCK * sizeof *words;
}

/* 0, which is no instruction, if it cannot be read. */
static uint32_t code_at(struct peek *peek, uint64_t address, int index)
{
    uint32_t code;

    return address % INSTRUCTION == 0 &&
                   peek_read(peek, address + (uint64_t)index * INSTRUCTION, &code, sizeof code)
               ? code
               : 0;
}

/* Past the `bti` that it may begin with, or the `nop` that stands for one. */
static uint64_t skip_landing_pad(struct peek *peek, uint64_t address)
{
    uint32_t code = code_at(peek, address, 0);

    return code == 0xd503201f || (code & 0xffffff3f) == 0xd503241f ? address + INSTRUCTION
                                                                   : address;
}

static bool read_context(struct peek *peek, uint64_t context, struct registers *registers)
{
    struct user_regs_struct saved;

    if (!peek_read(peek, context + offsetof(ucontext_t, uc_mcontext.regs), &saved, sizeof saved))
        return false;
    set_general(registers, saved.regs, saved.sp, saved.pc);
    return true;
}

/* swapcontext saves a place in itself, which goes on with `mov x30, x1; ret`. */
bool arch_read_ucontext(struct peek *peek, uint64_t context, struct registers *registers)
{
    if (!read_context(peek, context, registers))
        return false;

    uint64_t next = skip_landing_pad(peek, registers->values[REGISTERS_PC]);

    if (code_at(peek, next, 0) == 0xaa0103fe && code_at(peek, next, 1) == 0xd65f03c0)
        registers->values[REGISTERS_PC] = arch_plain_return(registers->values[X1]);
    /* As if it had made that call already. */
    if (code_at(peek, next, 0) == CALL_X20 && arch_is_fiber_start(peek, next + INSTRUCTION)) {
        registers->values[REGISTERS_PC] = registers->values[X19 + 1];
        registers->values[REGISTERS_LINK] = next + INSTRUCTION;
    }
    registers->known &= REGISTERS_BIT(D8) - 1 - REGISTERS_BIT(REGISTERS_RESULT);
    return true;
}

bool arch_return_at_once(struct peek *peek, struct registers *registers)
{
    (void)peek;
    if (!registers_has(registers, REGISTERS_LINK))
        return false;
    registers_set(registers, REGISTERS_PC, arch_plain_return(registers->values[REGISTERS_LINK]));
    registers->known &= ~REGISTERS_BIT(REGISTERS_LINK);
    return true;
}

/* The two words may lie anywhere in their frame. */
bool arch_return_from_frame(struct peek *peek, struct registers *registers)
{
    uint64_t frame = registers->values[REGISTERS_FRAME], record[2];

    if (!peek_read(peek, frame, record, sizeof record))
        return false;
    *registers = (struct registers){.is_stack_guessed = true};
    registers_set(registers, REGISTERS_FRAME, record[0]);
    registers_set(registers, REGISTERS_PC, arch_plain_return(record[1]));
    registers_set(registers, REGISTERS_STACK, frame + sizeof record);
    return true;
}

/* The vDSO's two instructions have no unwind rules, or rules that leave most registers out. */
bool arch_is_bare_signal_return(struct peek *peek, uint64_t address)
{
    int first = code_at(peek, address, 0) == SVC ? -1 : 0;

    return code_at(peek, address, first) == SET_X8(SYS_rt_sigreturn) &&
           code_at(peek, address, first + 1) == SVC;
}

bool arch_return_from_signal(struct peek *peek, struct registers *registers)
{
    uint64_t context = registers->values[REGISTERS_STACK] + offsetof(struct signal_frame, context);

    return code_at(peek, context + offsetof(ucontext_t, uc_mcontext.__reserved), 0) ==
               FPSIMD_MAGIC &&
           read_context(peek, context, registers);
}

/* A compiler may set the arguments, x0 to x5, after the number. */
long arch_system_call_before(struct peek *peek, uint64_t address)
{
    enum { MOST_BETWEEN = 6, NUMBER = 0xffff << 5 };

    for (int i = -2; code_at(peek, address, -1) == SVC && i >= -2 - MOST_BETWEEN; i--) {
        uint32_t code = code_at(peek, address, i);
        bool is_arithmetic = (code & 0x1c000000) == 0x10000000 || (code & 0x0e000000) == 0x0a000000;

        if (((code | UINT32_C(1) << 31) & ~(uint32_t)NUMBER) == SET_X8(0))
            return (code & NUMBER) >> 5;
        if (!is_arithmetic || (code & 0x1f) > 5)
            break;
    }
    return -1;
}

/* bl, or blr with or without a signed address. */
bool arch_follows_call(struct peek *peek, uint64_t address)
{
    uint32_t code = code_at(peek, address, -1);

    return (code & 0xfc000000) == 0x94000000 || (code & 0xfefff000) == 0xd63f0000;
}

/* A fiber's function returns into glibc's __startcontext, to `mov x0, x19; cbnz x0, setcontext; b
 * exit`. Older releases plant its start in the link register, and newer ones call from it. */
bool arch_is_fiber_start(struct peek *peek, uint64_t address)
{
    uint64_t first = skip_landing_pad(peek, address);

    return code_at(peek, first, 0) == 0xaa1303e0 &&
           (code_at(peek, first, 1) & 0xff00001f) == 0xb5000000 &&
           (code_at(peek, first, 2) & 0x7c000000) == 0x14000000 &&
           (code_at(peek, address, -1) == CALL_X20 || !arch_follows_call(peek, address));
}

/* The system call is followed by `cmp x0, #0`, and by the branch that parts the two threads. */
bool arch_is_in_clone(struct peek *peek, uint64_t address, bool has_rules)
{
    const uint32_t compare = 0xf100001f;
    uint64_t after = code_at(peek, address, -1) == compare ? address - INSTRUCTION : address;
    long number = code_at(peek, after, 0) == compare ? arch_system_call_before(peek, after) : -1;

    (void)has_rules;
    return number == SYS_clone || number == SYS_clone3;
}

bool arch_is_go_switch(struct peek *peek, uint64_t address)
{
    for (int i = 0; i < GO_SWITCH_WITHIN; i++) {
        if (code_at(peek, address, i) == 0x910000bf) /* mov sp, x5 */
            return true;
    }
    return false;
}
