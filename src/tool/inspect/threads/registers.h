/* The registers of one frame of another process, and those of its caller by libdw's rules. */
#ifndef NMT_INSPECT_THREADS_REGISTERS_H
#define NMT_INSPECT_THREADS_REGISTERS_H

#include "format/ledger.h"
#include "format/remote_layout.h"
#include "proc/peek.h"

#include <elfutils/libdw.h>
#include <sys/user.h>

/* As DWARF numbers them. */
enum {
    REGISTERS_RESULT = 0,
    REGISTERS_FRAME = 6,
    REGISTERS_STACK = 7,
    REGISTERS_PC = 16,
    REGISTERS_COUNT
};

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

/* False for a thread that runs 32-bit code. */
bool registers_of_thread(struct registers *registers, const struct user_regs_struct *held);
/* False if the context cannot be read. */
bool registers_of_fiber(struct registers *registers, struct peek *peek,
                        const struct remote_layout_fiber *fiber);

/* Turns them into the caller's; or is false, and sets `end` to why there is no caller. */
bool registers_unwind(struct registers *registers, Dwarf_Frame *rules, struct peek *peek,
                      enum ledger_end *end);

#endif
