/* How to get from a frame to its caller's, at one instruction, in eight bytes. */
#ifndef NMT_UNWIND_RULE_H
#define NMT_UNWIND_RULE_H

#include "sys/cpu.h"

/* The CFA is the caller's stack pointer. */
enum rule_kind {
    RULE_DIRECT,          /* CFA = register + offset */
    RULE_INDIRECT,        /* CFA = *(register + offset) */
    RULE_INDIRECT_RETURN, /* CFA = *(register + offset) + 8 */
    RULE_SIGNAL,          /* the interrupted registers are on the stack */
    RULE_OUTERMOST,
    RULE_FIBER_START, /* outermost too, and the address was planted by makecontext, not by a call */
    RULE_NO_DATA,
    RULE_UNSUPPORTED,
};

/* Where the caller's value of a register is. N from 1 means N - 1 words below the return address.
 */
enum {
    RULE_UNCHANGED = 0,
    RULE_FRAME_RECORD = 2,           /* the two together, as a frame pointer points to them */
    RULE_BELOW_FRAME_REGISTER = 224, /* this + N means frame register - 8 * N */
    RULE_LOST = 255,
};

/* Where the link register is saved. Compilers put it near one end of the frame or the other. A
 * small N means that N words lie between it and the CFA. */
enum {
    RULE_ABOVE_BASE = RULE_BELOW_FRAME_REGISTER / 2, /* this + N means base register + 8 * N */
    RULE_IN_LINK_REGISTER = RULE_LOST,
};

union rule {
    uint64_t bits;
    struct {
        uint16_t object;
        uint8_t saved_frame_register;
        union {
            uint8_t saved_spare_register;
            uint8_t saved_link; /* instead, where there is a link register */
        };
        unsigned kind : 3;
        unsigned base_register : 5;
        signed int offset_words : 24; /* so a frame may have 64 MiB */
    };
};

/* Nearly every frame of code without frame pointers, and on aarch64 nearly all of gcc's. */
static inline bool rule_is_plain(union rule rule)
{
    return rule.kind == RULE_DIRECT && rule.base_register == CPU_STACK_REGISTER &&
           rule.offset_words > 0 && rule.saved_frame_register < RULE_BELOW_FRAME_REGISTER &&
           rule.saved_spare_register < RULE_BELOW_FRAME_REGISTER;
}

/* The number of words between a saved return address and the CFA. */
static inline uintptr_t rule_gap_of(uint8_t saved_link, uintptr_t offset_words)
{
    if (!CPU_HAS_LINK_REGISTER || saved_link == RULE_IN_LINK_REGISTER)
        return 0;
    return saved_link < RULE_ABOVE_BASE ? saved_link
                                        : offset_words - 1 - (saved_link - RULE_ABOVE_BASE);
}

static inline uintptr_t rule_gap(union rule rule)
{
    return rule_gap_of(rule.saved_link, (uintptr_t)rule.offset_words);
}

static inline uintptr_t rule_return_place(union rule rule, uintptr_t cfa)
{
    return cfa - (rule_gap(rule) + 1) * sizeof cfa;
}

/* `words` must fit. */
static inline void rule_set_offset(union rule *rule, int32_t words)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
    rule->offset_words = words;
#pragma GCC diagnostic pop
}

#endif
