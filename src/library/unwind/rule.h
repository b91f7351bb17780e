/* How to get from a frame to its caller's, at one instruction, in eight bytes. */
#ifndef NMT_UNWIND_RULE_H
#define NMT_UNWIND_RULE_H

#include <stdint.h>

/* The CFA is the caller's stack pointer, and the return address lies just below it. */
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

/* Where the caller's value of a register is. N from 1 means CFA - 8 * N. */
enum {
    RULE_UNCHANGED = 0,
    RULE_BELOW_FRAME_REGISTER = 224, /* this + N means frame register - 8 * N */
    RULE_LOST = 255,
};

union rule {
    uint64_t bits;
    struct {
        uint16_t object;
        uint8_t saved_frame_register;
        uint8_t saved_spare_register;
        unsigned kind : 3;
        unsigned base_register : 4;
        unsigned : 1;
        signed int offset_words : 24; /* so a frame may have 64 MiB */
    };
};

#endif
