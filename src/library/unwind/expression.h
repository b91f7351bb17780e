/* Reduces a DWARF expression, for one known PC, to a form that a rule can hold. That is enough for
 * the PLT, for realigned stacks and for hand-written assembly that parks the stack pointer. */
#ifndef NMT_UNWIND_EXPRESSION_H
#define NMT_UNWIND_EXPRESSION_H

#include "unwind/bytes.h"

enum { EXPRESSION_NO_REGISTER = 0xff };

/* register + offset, or if `indirect`, *(register + offset) + addend. */
struct expression {
    int64_t offset;
    int32_t addend;
    uint8_t base_register;
    bool indirect;
};

bool expression_reduce(struct bytes program, uintptr_t pc, struct expression *result);

#endif
