/* What the library needs of a processor. Each has one file that defines all of this, and the
 * constants and macros that are named at the end. */
#ifndef NMT_SYS_CPU_H
#define NMT_SYS_CPU_H

#include "format/pair.h"
#include "sys/compiler.h"

#include <elf.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum {
    CPU_LEAST_PAGE = 4096, /* sys_page has the real size, to which the kernel rounds this up */
    CPU_ADDRESS_BITS = 48,
    CPU_GO_EXIT_SIZE = 16, /* of Go's runtime.exit, padded; also its alignment */
};

/* Where a function was called from. It fits two registers, so passing it prevents no tail call. */
struct cpu_caller;

/* `base` is the word below the caller's stack pointer. Without a link register, it holds `pc`. */
static inline struct cpu_caller cpu_caller_at(uintptr_t pc, const uintptr_t *base, uintptr_t frame);
static inline uintptr_t cpu_caller_pc(struct cpu_caller caller);
static inline const uintptr_t *cpu_caller_base(struct cpu_caller caller);
/* The caller's frame register. It may be 0 unless it points a little way up the stack. */
static inline uintptr_t cpu_caller_frame(struct cpu_caller caller);

/* The return address in a saved word, without its signature. */
static inline uintptr_t cpu_return_address(uintptr_t saved);

/* Returns the kernel's result, which is -errno on failure. */
static inline long cpu_syscall(long number, long a, long b, long c, long d, long e, long f);

/* A client request, at which a real processor does nothing. */
static inline void cpu_ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second);

/* glibc's descriptor of the thread adjoins this, and a new thread's stack lies below both. */
static inline uintptr_t cpu_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* The context that the kernel saved, given the stack pointer in the signal trampoline. */
static inline const ucontext_t *cpu_signal_context(uintptr_t stack_pointer);

/* Where a context holds a register, by its DWARF number up to CPU_PC_REGISTER. */
static inline uintptr_t cpu_context_slot(const ucontext_t *context, unsigned number);

/* Makes a signal handler return to `function`. */
static inline void cpu_resume_at(ucontext_t *context, void (*function)(void));

/* Whether the instruction that ends at `address` can be a call. Reads CPU_LONGEST_CALL bytes. */
static inline bool cpu_follows_call(const uint8_t *address);

/* For the word's only writer. A plain load of an untouched page maps the zero page, and the store
 * after it faults a second time. */
static inline uint32_t cpu_load_for_writing(_Atomic uint32_t *word);

/* These three change a pair in one piece, after all earlier stores. The first two are for its only
 * writer. The last changes `expected` instead, if the pair is not as expected. */
static inline void cpu_store_pair(struct ledger_pair *pair, struct ledger_pair value);
static inline void cpu_add_own_pair(struct ledger_pair *pair, uint64_t bytes, uint64_t blocks);
static inline bool cpu_exchange_pair(struct ledger_pair *pair, struct ledger_pair *expected,
                                     struct ledger_pair fresh);

/* For any number of writers. */
static inline void cpu_add_pair(struct ledger_pair *pair, uint64_t bytes, uint64_t blocks)
{
    struct ledger_pair old = *(volatile struct ledger_pair *)pair;

    while (!cpu_exchange_pair(pair, &old,
                              (struct ledger_pair){old.bytes + bytes, old.blocks + blocks}))
        continue;
}

/* The instructions with which Go ends a process, and those that take their place. */
static inline bool cpu_go_is_exit(const uint8_t *code);
static inline void cpu_go_write_exit(uint8_t code[CPU_GO_EXIT_SIZE], void (*target)(int status));

/* `top` is aligned to 16, and `function` does not return. */
static inline _Noreturn void cpu_call_on_stack(void (*function)(int), int argument, void *top);

/* The next three are written in CPU_ROUTINES, each between these. */
#define CPU_BEGIN(name)                                                                            \
    ".globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name ":\n"
#define CPU_END(name) ".size " #name ", . - " #name "\n"

/* Wipes what calls that have returned left behind, where a leak scan could take it for a pointer:
 * the scratch registers, and 1 KiB of the stack. After a tail call, that includes the caller's own
 * frame. Returns `result`. */
INTERNAL void *cpu_scrub(void *result);

INTERNAL void cpu_return_from_signal(void);

/* It first saves on the stack, past any red zone, the registers that its system call changes. */
INTERNAL void cpu_pause_for_ever(void);

/* CPU_CALLER() is the caller of the function in which it stands. It is valid until that function
 * returns, also through a tail call.
 *
 * CPU_GO_ENTRY marks the `target` of cpu_go_write_exit, in which CPU_GO_STATUS(status) is the exit
 * status. */
#if defined __x86_64__
#include "sys/cpu_x86_64.h"
#elif defined __aarch64__
#include "sys/cpu_aarch64.h"
#else
#error "nmt supports x86-64 and aarch64"
#endif

#endif
