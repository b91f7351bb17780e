#include "unwind/cfi.h"

#include "sys/cpu.h"
#include "unwind/expression.h"

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_GNU_ARGS_SIZE = 0x2e,
    /* These hold an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { WORD = sizeof(uintptr_t), MAX_REMEMBERED = 6, MAX_OFFSET_WORDS = 1 << 23 };
enum { SAVED_FRAME, SAVED_SPARE, SAVED_RETURN, SAVED_OTHER, SAVED_COUNT };

struct row {
    int32_t offset;
    uint8_t kind;
    uint8_t base_register;
    bool is_outermost;
    uint8_t saved[SAVED_COUNT];
};

struct machine {
    const struct fde *fde;
    uintptr_t location;
    uintptr_t target;
    struct row row;
    struct row initial;
    struct row remembered[MAX_REMEMBERED];
    size_t remembered_count;
};

static size_t column(const struct machine *machine, uint64_t number)
{
    if (number == machine->fde->return_register)
        return SAVED_RETURN;
    if (number == CPU_FRAME_REGISTER)
        return SAVED_FRAME;
    return number == CPU_SPARE_REGISTER ? SAVED_SPARE : SAVED_OTHER;
}

static void save(struct machine *machine, uint64_t number, uint8_t place)
{
    machine->row.saved[column(machine, number)] = place;
    if (number == machine->fde->return_register)
        machine->row.is_outermost = false;
}

static int64_t scale(const struct machine *machine, int64_t factored)
{
    return (int64_t)((uint64_t)factored * (uint64_t)machine->fde->data_factor);
}

static uint8_t place_from_cfa(int64_t offset)
{
    if (offset >= 0 || offset % WORD != 0 || offset / WORD <= -RULE_BELOW_FRAME_REGISTER)
        return RULE_LOST;
    return (uint8_t)(-offset / WORD);
}

static uint8_t place_from_expression(struct bytes program, uintptr_t pc)
{
    struct expression place;

    if (!expression_reduce(program, pc, &place) || place.indirect ||
        place.base_register != CPU_FRAME_REGISTER || place.offset > 0 || place.offset % WORD != 0 ||
        place.offset / WORD <= RULE_BELOW_FRAME_REGISTER - RULE_LOST)
        return RULE_LOST;
    return (uint8_t)(RULE_BELOW_FRAME_REGISTER - place.offset / WORD);
}

/* An offset that does not fit becomes one that no rule accepts. */
static void set_offset(struct row *row, int64_t offset)
{
    row->offset = offset == (int32_t)offset ? (int32_t)offset : 1;
}

static void set_register(struct row *row, uint64_t number)
{
    row->kind = number < CPU_PC_REGISTER ? RULE_DIRECT : RULE_UNSUPPORTED;
    row->base_register = (uint8_t)number;
}

static void set_expression(struct machine *machine, struct bytes program)
{
    struct expression cfa;

    machine->row.kind = RULE_UNSUPPORTED;
    if (!expression_reduce(program, machine->target, &cfa) ||
        (cfa.addend != 0 && cfa.addend != WORD))
        return;
    set_register(&machine->row, cfa.base_register);
    set_offset(&machine->row, cfa.offset);
    if (cfa.indirect)
        machine->row.kind = cfa.addend == 0 ? RULE_INDIRECT : RULE_INDIRECT_RETURN;
}

static bool run_register_instruction(struct machine *machine, unsigned code, struct bytes *program)
{
    uint64_t number = code >= CFA_OFFSET ? code & CFA_OPERAND_MASK : bytes_uleb(program);
    uint8_t place = RULE_LOST;

    switch (code >= CFA_OFFSET ? code - number : code) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
        place = place_from_cfa(scale(machine, (int64_t)bytes_uleb(program)));
        break;
    case CFA_OFFSET_EXTENDED_SF:
        place = place_from_cfa(scale(machine, bytes_sleb(program)));
        break;
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        place = machine->initial.saved[column(machine, number)];
        break;
    case CFA_SAME_VALUE:
        place = RULE_UNCHANGED;
        break;
    case CFA_EXPRESSION:
        place = place_from_expression(bytes_take(program, bytes_uleb(program)), machine->target);
        break;
    case CFA_VAL_EXPRESSION:
        bytes_take(program, bytes_uleb(program));
        break;
    case CFA_REGISTER:
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        bytes_uleb(program);
        break;
    case CFA_UNDEFINED:
        break;
    default:
        return false;
    }
    save(machine, number, place);
    if (code == CFA_UNDEFINED && number == machine->fde->return_register)
        machine->row.is_outermost = true;
    return true;
}

static bool run_instruction(struct machine *machine, unsigned code, struct bytes *program)
{
    struct row *row = &machine->row;

    if ((code & ~(unsigned)CFA_OPERAND_MASK) == CFA_ADVANCE_LOC) {
        machine->location += (code & CFA_OPERAND_MASK) * machine->fde->code_factor;
        return true;
    }
    switch (code) {
    case CFA_NOP:
        return true;
    case CFA_SET_LOC:
        machine->location = bytes_pointer(program, machine->fde->pointer_encoding);
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location += bytes_unsigned(program, (size_t)1 << (code - CFA_ADVANCE_LOC1)) *
                             machine->fde->code_factor;
        return true;
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = *row;
        return true;
    case CFA_RESTORE_STATE:
        if (machine->remembered_count == 0)
            return false;
        *row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEF_CFA:
        set_register(row, bytes_uleb(program));
        set_offset(row, (int64_t)bytes_uleb(program));
        return true;
    case CFA_DEF_CFA_SF:
        set_register(row, bytes_uleb(program));
        set_offset(row, scale(machine, bytes_sleb(program)));
        return true;
    case CFA_DEF_CFA_REGISTER:
        set_register(row, bytes_uleb(program));
        return true;
    case CFA_DEF_CFA_OFFSET:
        set_offset(row, (int64_t)bytes_uleb(program));
        return true;
    case CFA_DEF_CFA_OFFSET_SF:
        set_offset(row, scale(machine, bytes_sleb(program)));
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        set_expression(machine, bytes_take(program, bytes_uleb(program)));
        return true;
    case CFA_GNU_ARGS_SIZE:
        bytes_uleb(program);
        return true;
    default:
        return run_register_instruction(machine, code, program);
    }
}

static bool run(struct machine *machine, struct bytes program)
{
    while (bytes_left(&program) && machine->location <= machine->target) {
        if (!run_instruction(machine, (unsigned)bytes_unsigned(&program, 1), &program))
            return false;
    }
    return !program.failed;
}

static union rule rule_of(const struct row *row)
{
    int32_t words = row->offset / WORD;

    if (row->is_outermost)
        return (union rule){.kind = RULE_OUTERMOST};
    if (row->saved[SAVED_RETURN] != CPU_RETURN_SLOT || row->offset % WORD != 0 ||
        words >= MAX_OFFSET_WORDS || words <= -MAX_OFFSET_WORDS)
        return (union rule){.kind = RULE_UNSUPPORTED};

    union rule rule = {.saved_frame_register = row->saved[SAVED_FRAME],
                       .saved_spare_register = row->saved[SAVED_SPARE],
                       .kind = row->kind & 7U,
                       .base_register = row->base_register & 15U};

    /* The compiler cannot see that the range was checked. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
    rule.offset_words = words;
#pragma GCC diagnostic pop
    return rule;
}

union rule cfi_compile(const struct fde *fde, uintptr_t address)
{
    struct machine machine = {
        .fde = fde, .location = fde->start, .target = address, .row.kind = RULE_UNSUPPORTED};

    if (fde->is_signal_frame)
        return (union rule){.kind = RULE_SIGNAL};
    if (!run(&machine, fde->common_program))
        return (union rule){.kind = RULE_UNSUPPORTED};
    machine.initial = machine.row;
    if (!run(&machine, fde->program))
        return (union rule){.kind = RULE_UNSUPPORTED};
    return rule_of(&machine.row);
}
