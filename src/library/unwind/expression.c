#include "unwind/expression.h"

#include "sys/cpu.h"

enum {
    OP_DEREF = 0x06,
    OP_AND = 0x1a,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    MAX_STACK = 4,
};

static struct expression constant(int64_t value)
{
    return (struct expression){.offset = value, .base_register = EXPRESSION_NO_REGISTER};
}

static bool apply(unsigned operation, struct expression *left, struct expression right)
{
    if (right.base_register != EXPRESSION_NO_REGISTER)
        return false;
    if (operation == OP_PLUS && left->indirect)
        return !__builtin_add_overflow(left->addend, right.offset, &left->addend);
    if (operation == OP_PLUS)
        return !__builtin_add_overflow(left->offset, right.offset, &left->offset);
    if (left->base_register != EXPRESSION_NO_REGISTER)
        return false;
    if (operation == OP_AND)
        left->offset &= right.offset;
    else if (operation == OP_GE)
        left->offset = left->offset >= right.offset;
    else if (operation == OP_SHL)
        left->offset = (int64_t)((uint64_t)left->offset << (right.offset & 63));
    else
        return false;
    return true;
}

static bool read_operand(unsigned operation, struct bytes *program, uintptr_t pc,
                         struct expression *operand)
{
    if (operation > OP_BREG31)
        return false;
    if (operation >= OP_LIT0 && operation <= OP_LIT31)
        *operand = constant(operation - OP_LIT0);
    else if (operation == OP_BREG0 + CPU_PC_REGISTER)
        *operand = constant((int64_t)(pc + (uintptr_t)bytes_sleb(program)));
    else if (operation >= OP_BREG0 && operation < OP_BREG0 + CPU_PC_REGISTER)
        *operand = (struct expression){.offset = bytes_sleb(program),
                                       .base_register = (uint8_t)(operation - OP_BREG0)};
    else
        return false;
    return true;
}

bool expression_reduce(struct bytes program, uintptr_t pc, struct expression *result)
{
    struct expression stack[MAX_STACK];
    size_t count = 0;

    while (bytes_left(&program)) {
        unsigned operation = (unsigned)bytes_unsigned(&program, 1);

        if (count < MAX_STACK && read_operand(operation, &program, pc, &stack[count])) {
            count++;
            continue;
        }
        if (count == 0)
            return false;

        struct expression *top = &stack[count - 1];

        if (operation == OP_DEREF && !top->indirect &&
            top->base_register != EXPRESSION_NO_REGISTER) {
            top->indirect = true;
        } else if (operation == OP_PLUS_UCONST) {
            if (!apply(OP_PLUS, top, constant((int64_t)bytes_uleb(&program))))
                return false;
        } else if (count >= 2 && apply(operation, top - 1, *top)) {
            count--;
        } else {
            return false;
        }
    }
    if (program.failed || count == 0 || stack[count - 1].base_register == EXPRESSION_NO_REGISTER)
        return false;
    *result = stack[count - 1];
    return true;
}
