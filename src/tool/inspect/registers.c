#include "inspect/registers.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16, WORD_BITS = 64 };

/* Evaluates the DWARF expressions of one frame. */
struct machine {
    const struct registers *registers;
    struct peek *peek;
    uint64_t frame_address; /* the CFA */
    uint64_t operands[MAX_OPERANDS];
    size_t count;
    enum ledger_end failure;
};

bool registers_of_fiber(struct registers *registers, struct peek *peek,
                        const struct remote_layout_fiber *fiber)
{
    struct {
        uint64_t pc, stack_pointer, frame_pointer;
    } saved;

    *registers = (struct registers){0};
    if (fiber->form == REMOTE_LAYOUT_UCONTEXT)
        return arch_read_ucontext(peek, fiber->context, registers);
    if (!peek_read(peek, fiber->context, &saved, sizeof saved))
        return false;
    registers_set(registers, REGISTERS_PC, saved.pc);
    registers_set(registers, REGISTERS_STACK, saved.stack_pointer);
    registers_set(registers, REGISTERS_FRAME, saved.frame_pointer);
    return true;
}

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->count == MAX_OPERANDS)
        return false;
    machine->operands[machine->count++] = value;
    return true;
}

static bool pop(struct machine *machine, uint64_t *value)
{
    if (machine->count == 0)
        return false;
    *value = machine->operands[--machine->count];
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    for (int place = 0; place < arch.register_count; place++) {
        if (number <= INT8_MAX && arch.dwarf_numbers[place] == (int8_t)number)
            return registers_has(machine->registers, place) &&
                   push(machine, machine->registers->values[place] + offset);
    }
    return false;
}

static bool dereference(struct machine *machine)
{
    uint64_t address, value;

    if (!pop(machine, &address))
        return false;
    if (peek_word(machine->peek, address, &value))
        return push(machine, value);
    machine->failure = LEDGER_END_BAD_STACK;
    return false;
}

static bool combine(struct machine *machine, uint8_t operation)
{
    uint64_t left, right;

    if (!pop(machine, &right) || !pop(machine, &left))
        return false;
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_shl:
        return right < WORD_BITS && push(machine, left << right);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

/* What compilers, the PLT, signal frames and the assembly in crypto libraries use. */
static bool execute(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t dropped;

    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, (uint64_t)op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, (uint64_t)op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_regx:
        return push_register(machine, op->number, 0);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->frame_address);
    case DW_OP_plus_uconst:
        return push(machine, op->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return dereference(machine);
    case DW_OP_drop:
        return pop(machine, &dropped);
    case DW_OP_stack_value:
        return true;
    default:
        return combine(machine, op->atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count)
{
    machine->count = 0;
    machine->failure = LEDGER_END_UNSUPPORTED_RULE;
    for (size_t i = 0; i < count; i++) {
        if (!execute(machine, &ops[i]))
            return false;
    }
    return true;
}

/* Leaves the failure LEDGER_END_COMPLETE where the rules say that there is no such value. */
static bool recover(struct machine *machine, Dwarf_Frame *rules, int place, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;

    machine->failure = LEDGER_END_UNSUPPORTED_RULE;
    if (dwarf_frame_register(rules, arch.dwarf_numbers[place], room, &ops, &count) != 0)
        return false;
    if (count == 0) {
        /* By the ABI, since libdw's defaults have a wrong register. Only the link register may be
         * either unchanged or undefined. */
        bool is_kept =
            place == REGISTERS_LINK ? ops == NULL : (arch.callee_saved & REGISTERS_BIT(place)) != 0;

        machine->failure = is_kept ? LEDGER_END_UNSUPPORTED_RULE : LEDGER_END_COMPLETE;
        *value = machine->registers->values[place];
        return is_kept && registers_has(machine->registers, place);
    }

    bool is_value = ops[count - 1].atom == DW_OP_stack_value || ops[count - 1].atom == DW_OP_regx;

    return evaluate(machine, ops, count) && (is_value || dereference(machine)) &&
           pop(machine, value);
}

/* How far from the frame's address the register is saved; 0 if it is not saved so. */
static uint64_t saved_at(Dwarf_Frame *rules, int place)
{
    Dwarf_Op room[3], *ops;
    size_t count;

    return dwarf_frame_register(rules, arch.dwarf_numbers[place], room, &ops, &count) == 0 &&
                   count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
                   ops[1].atom == DW_OP_plus_uconst
               ? ops[1].number
               : 0;
}

/* A frame pointer points to where its function saved the caller's, beside the return address. So it
 * gives the frame's address where the stack pointer cannot. */
static bool find_frame_address(struct machine *machine, Dwarf_Frame *rules)
{
    const struct registers *registers = machine->registers;
    uint64_t record = registers->is_stack_guessed ? saved_at(rules, REGISTERS_FRAME) : 0;
    Dwarf_Op *ops;
    size_t count;

    if (record != 0 && saved_at(rules, arch.return_register) == record + ARCH_WORD &&
        registers_has(registers, REGISTERS_FRAME) &&
        registers->values[REGISTERS_FRAME] >= registers->values[REGISTERS_STACK]) {
        machine->frame_address = registers->values[REGISTERS_FRAME] - record;
        return true;
    }
    return dwarf_frame_cfa(rules, &ops, &count) == 0 && evaluate(machine, ops, count) &&
           pop(machine, &machine->frame_address);
}

bool registers_unwind(struct registers *registers, Dwarf_Frame *rules, struct peek *peek,
                      enum ledger_end *end)
{
    struct machine machine = {registers, peek, .failure = LEDGER_END_UNSUPPORTED_RULE};
    struct registers caller = {0};
    uint64_t value;

    if (!find_frame_address(&machine, rules) ||
        !recover(&machine, rules, arch.return_register, &value)) {
        *end = machine.failure;
        return false;
    }
    registers_set(&caller, REGISTERS_PC, arch_plain_return(value));
    registers_set(&caller, REGISTERS_STACK, machine.frame_address);
    for (int place = REGISTERS_STACK; place < arch.register_count; place++) {
        if (place != REGISTERS_LINK && recover(&machine, rules, place, &value))
            registers_set(&caller, place, value);
    }
    *registers = caller;
    return true;
}
