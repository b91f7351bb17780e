/* All that the tool knows of the processor. Each arch_CPU.c defines it. */
#ifndef NMT_PROC_ARCH_H
#define NMT_PROC_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

enum {
    ARCH_WORD = sizeof(uint64_t),
    ARCH_SMALLEST_PAGE = 4 << 10,
    ARCH_LARGEST_PAGE = 64 << 10,
    /* Room enough on any processor. */
    ARCH_GENERAL_WORDS = 44,
    ARCH_VECTOR_WORDS = 2048,
};

/* The registers that have a role come first. A processor may have no link register. */
enum {
    REGISTERS_PC,
    REGISTERS_STACK,
    REGISTERS_FRAME,
    REGISTERS_RESULT,
    REGISTERS_LINK,
    REGISTERS_COUNT = 41
};

#define REGISTERS_BIT(place) (UINT64_C(1) << (place))

/* Those of one frame. */
struct registers {
    uint64_t values[REGISTERS_COUNT];
    uint64_t known;        /* a bit for each */
    bool is_stack_guessed; /* the true stack pointer may be higher */
};

static inline bool registers_has(const struct registers *registers, int place)
{
    return (registers->known & REGISTERS_BIT(place)) != 0;
}

static inline void registers_set(struct registers *registers, int place, uint64_t value)
{
    registers->values[place] = value;
    registers->known |= REGISTERS_BIT(place);
}

/* A thread that ptrace holds. */
struct arch_thread {
    uint64_t general[ARCH_GENERAL_WORDS];       /* in the processor's own order */
    uint64_t stack_pointer, thread_pointer, pc; /* copies */
};

/* The system call that a held thread is entering, or on its way out of. */
struct arch_system_call {
    long number; /* negative if there is none, or it is hidden */
    uint64_t arguments[6];
    long result;
};

/* For a kernel that forgets a thread's system call before it stops the thread. It puts the thread
 * back before a call that it will resume, and leaves it after one that has failed. Only a stop on
 * the way out of the call shows it whole, and lets the tracer decide on its restart. */
struct arch_hidden_calls {
    /* Whether the thread's next instruction is a system call. */
    bool (*is_next)(int tid, const struct arch_thread *thread);
    /* For a thread that is known to have just come out of one. */
    struct arch_system_call (*recall)(int tid, const struct arch_thread *thread);
    void (*rewind)(struct arch_thread *thread, const struct arch_system_call *call);
    /* Gives a thread on its way out of a call what only its state before the call shows. */
    void (*complete)(struct arch_thread *thread, const struct arch_thread *before);
};

struct arch {
    const char *name;
    uint16_t elf_machine;
    unsigned address_bits;
    unsigned red_zone; /* below the stack pointer, where a function that calls nothing keeps data */

    int register_count;
    int8_t dwarf_numbers[REGISTERS_COUNT]; /* -1 for one that the processor lacks */
    uint64_t callee_saved;                 /* a bit for each */
    int return_register;                   /* whose unwind rule gives the return address */

    /* glibc's thread descriptor begins with this many words, and lies near the top of the stack's
     * mapping. Either the thread pointer points to it, and the static TLS lies just below; or the
     * thread pointer points just past it, and the TLS lies above. */
    size_t descriptor_header_words;
    bool is_tls_above;

    const void *errand_code; /* see arch_errand */
    size_t errand_code_size;
    const struct arch_hidden_calls *hidden_calls; /* NULL if none are */
};

extern const struct arch arch;

/* The kernel chooses it, for all of its processes. */
static inline uint64_t arch_page(void)
{
    return (uint64_t)getpagesize();
}

static inline uint64_t arch_page_offset(uint64_t address)
{
    return address & (arch_page() - 1);
}

static inline uint64_t arch_page_down(uint64_t address)
{
    return address - arch_page_offset(address);
}

static inline uint64_t arch_page_up(uint64_t address)
{
    return arch_page_down(address + arch_page() - 1);
}

/* For its tracer. The second reads the floating-point and vector registers, and returns how many
 * words it filled. False and 0 if the thread has been killed. */
bool arch_read_thread(int tid, struct arch_thread *thread);
size_t arch_read_vectors(int tid, uint64_t words[ARCH_VECTOR_WORDS]);

bool arch_write_thread(int tid, const struct arch_thread *thread);
bool arch_write_vectors(int tid, const uint64_t *words, size_t count);

struct arch_system_call arch_system_call_of(const struct arch_thread *thread);
void arch_set_system_call(struct arch_thread *thread, const struct arch_system_call *call);

/* The call that has taken the place of an old one, such as ppoll for poll; else the same number. */
long arch_modern_call(long number);

/* What is in the way of an errand: a second stack of return addresses, or a state of the processor
 * that a call would upset, or that the frame cannot hold. */
bool arch_has_shadow_stack(int pid);
bool arch_has_fragile_state(int tid);

/* A call that nmt has a thread make. The function returns to the errand code, which cleans up and
 * then returns from a signal whose frame holds the thread's own state. */
struct arch_errand {
    uint64_t function, arguments[3];
    uint64_t return_code, frame; /* where those two lie */
    uint64_t errno_address;      /* is given `errno_value`; 0 for none */
    int errno_value;
    int descriptor; /* is closed, unless it is negative */
};

/* Lays out the frame below `top`, sets the errand's address of it, and returns the bytes from there
 * up to `top`, to be freed. `call`, unless NULL, is made again when the frame is returned to. */
void *arch_make_frame(struct arch_errand *errand, uint64_t top, const struct arch_thread *thread,
                      const uint64_t *vectors, uint64_t signal_mask,
                      const struct arch_system_call *call);

/* A function of 0 only returns. Any system call that the thread is entering becomes a harmless one.
 */
void arch_begin_errand(struct arch_thread *thread, const struct arch_errand *errand);

/* Whether the thread is entering the return from the frame. If so, sets the function's result. */
bool arch_ends_errand(const struct arch_thread *thread, const struct arch_errand *errand,
                      uint64_t *result);

/* False for a thread that runs 32-bit code. */
bool arch_registers_of(const struct arch_thread *thread, struct registers *registers);

/* A saved return address, without any signature. */
uint64_t arch_plain_return(uint64_t saved);

/* Whether the words are a thread descriptor of glibc's that lies at the address. It looks at no
 * more than the header and 100 words. */
bool arch_is_descriptor(const uint64_t *words, uint64_t address);

/* The rest are false if the memory cannot be read. */
struct peek;

bool arch_read_ucontext(struct peek *peek, uint64_t context, struct registers *registers);

/* Turn the registers into the caller's: of a function that has made no frame, and of one that keeps
 * a frame pointer. The caller checks that the result is plausible. */
bool arch_return_at_once(struct peek *peek, struct registers *registers);
bool arch_return_from_frame(struct peek *peek, struct registers *registers);

/* Whether signal handlers return to the address, though no unwind rules say so. The second turns
 * the registers there into those that the signal interrupted. */
bool arch_is_bare_signal_return(struct peek *peek, uint64_t address);
bool arch_return_from_signal(struct peek *peek, struct registers *registers);

/* The number that the code before `address` gives to the system call that ends there; else -1. */
long arch_system_call_before(struct peek *peek, uint64_t address);

/* What the code at an address is: past a call; the start of glibc's __start_context; just past the
 * system call in glibc's clone, from which two threads return; or past the call in Go's asmcgocall,
 * which is known by how it then moves the stack pointer back. */
bool arch_follows_call(struct peek *peek, uint64_t address);
bool arch_is_fiber_start(struct peek *peek, uint64_t address);
bool arch_is_in_clone(struct peek *peek, uint64_t address, bool has_rules);
bool arch_is_go_switch(struct peek *peek, uint64_t address);

#endif
