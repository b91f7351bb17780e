/* All that the tool knows of the processor. A port adds its block of constants here, and a file
 * like arch_x86_64.c. */
#ifndef NMT_PROC_ARCH_H
#define NMT_PROC_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>
#include <unistd.h>

#ifdef __x86_64__
enum {
    ARCH_ADDRESS_BITS = 47,
    ARCH_RED_ZONE =
        128, /* below the stack pointer, where a function that calls nothing keeps data */
    ARCH_VECTOR_WORDS = 2048,                        /* room for the state of every extension */
    ARCH_RETURN_CODE = 26,                           /* the size of arch_return_code */
    ARCH_CALLEE_SAVED = 1 << 3 | 1 << 6 | 0xf << 12, /* rbx, rbp, r12 to r15 */
};

/* As DWARF numbers them. */
enum {
    REGISTERS_RESULT = 0,
    REGISTERS_FRAME = 6,
    REGISTERS_STACK = 7,
    REGISTERS_PC = 16,
    REGISTERS_COUNT
};

/* glibc's thread descriptor, to which the thread pointer points. It lies at the top of the stack's
 * mapping, with the static TLS just below. Only the front has kept its layout over the years. */
struct arch_descriptor {
    uint64_t self, dtv, self_again;
    uint64_t header[85];
    uint64_t next, previous; /* point to the `next` of a descriptor, or to a head in the loader */
    int32_t tid, unused;     /* not above 0 once the thread has ended */
    uint64_t rest[150];
};
#else
#error "nmt supports x86-64 only"
#endif

enum { ARCH_WORD = sizeof(uint64_t), ARCH_SMALLEST_PAGE = 4 << 10, ARCH_LARGEST_PAGE = 64 << 10 };

/* A thread that ptrace holds. */
struct arch_thread {
    struct user_regs_struct general;
    uint64_t stack_pointer, thread_pointer, pc; /* copies */
};

/* Those of one frame. */
struct registers {
    uint64_t values[REGISTERS_COUNT];
    uint32_t known; /* a bit for each */
};

static inline bool registers_has(const struct registers *registers, uint64_t number)
{
    return number < REGISTERS_COUNT && (registers->known >> number & 1) != 0;
}

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1U << number;
}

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

/* The system call that a held thread is entering, or on its way out of. */
struct arch_system_call {
    long number; /* negative if there is none */
    uint64_t arguments[6];
    long result;
};

struct arch_system_call arch_system_call_of(const struct arch_thread *thread);
void arch_set_system_call(struct arch_thread *thread, const struct arch_system_call *call);

/* A call that nmt has a thread make. The function returns to arch_return_code, which cleans up and
 * then returns from a signal whose frame holds the thread's own state. */
struct arch_errand {
    uint64_t function, arguments[3];
    uint64_t return_code, frame; /* where those two lie */
    uint64_t errno_address;      /* is given `errno_value`; 0 for none */
    int errno_value;
    int descriptor; /* is closed, unless it is negative */
};

extern const uint8_t arch_return_code[ARCH_RETURN_CODE];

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

/* The rest are false if the memory cannot be read. */
struct peek;

bool arch_read_ucontext(struct peek *peek, uint64_t context, struct registers *registers);

/* Turn the registers into the caller's: of a function that has made no frame, and of one that keeps
 * a frame pointer. The caller checks that the result is plausible. */
bool arch_return_at_once(struct peek *peek, struct registers *registers);
bool arch_return_from_frame(struct peek *peek, struct registers *registers);

/* The number that the code before `address` gives to the system call that ends there; else -1. */
long arch_system_call_before(struct peek *peek, uint64_t address);

/* What the code at an address is: past a call; the start of glibc's __start_context; or just past
 * the system call in glibc's clone, which has no unwind rules since two threads return from it. */
bool arch_follows_call(struct peek *peek, uint64_t address);
bool arch_is_fiber_start(struct peek *peek, uint64_t address);
bool arch_is_in_clone(struct peek *peek, uint64_t address);

#endif
