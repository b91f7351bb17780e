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
    /* These two say whether the return address is signed. Its signature is removed either way. */
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    /* These hold an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { WORD = sizeof(uintptr_t), MAX_REMEMBERED = 6, MAX_OFFSET_WORDS = 1 << 23 };
enum { SAVED_FRAME, SAVED_SPARE, SAVED_RETURN, SAVED_COUNT };
enum { ABOVE_CFA = -1, PLT_WORDS = 2 };

struct row {
    int32_t offset;
    uint8_t kind;
    uint8_t base_register;
    bool is_outermost;
    int32_t saved[SAVED_COUNT]; /* words below the CFA; or a place from rule.h, negated */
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

/* SAVED_COUNT for a register that no rule keeps. */
static size_t column(const struct machine *machine, uint64_t number)
{
    if (number == machine->fde->return_register)
        return SAVED_RETURN;
    if (number == CPU_FRAME_REGISTER)
        return SAVED_FRAME;
    return number == CPU_SPARE_REGISTER ? SAVED_SPARE : SAVED_COUNT;
}

static void save(struct machine *machine, uint64_t number, int32_t place)
{
    size_t kept = column(machine, number);

    if (kept < SAVED_COUNT)
        machine->row.saved[kept] = place;
    if (number == machine->fde->return_register)
        machine->row.is_outermost = false;
}

static int64_t scale(const struct machine *machine, int64_t factored)
{
    return (int64_t)((uint64_t)factored * (uint64_t)machine->fde->data_factor);
}

static int32_t place_from_cfa(int64_t offset)
{
    if (offset == WORD && CPU_HAS_LINK_REGISTER)
        return ABOVE_CFA;
    if (offset >= 0 || offset % WORD != 0 || offset / WORD <= -MAX_OFFSET_WORDS)
        return -RULE_LOST;
    return (int32_t)(-offset / WORD);
}

static int32_t place_from_expression(struct bytes program, uintptr_t pc)
{
    struct expression place;

    if (!expression_reduce(program, pc, &place) || place.indirect ||
        place.base_register != CPU_FRAME_REGISTER || place.offset > 0 || place.offset % WORD != 0 ||
        place.offset / WORD <= RULE_BELOW_FRAME_REGISTER - RULE_LOST)
        return -RULE_LOST;
    return (int32_t)(place.offset / WORD - RULE_BELOW_FRAME_REGISTER);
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
    int32_t place = -RULE_LOST;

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
        place = machine->initial.saved[column(machine, number) % SAVED_COUNT];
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
    case CFA_NEGATE_RA_STATE:
    case CFA_NEGATE_RA_STATE_WITH_PC:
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

static uint8_t place_in_rule(int32_t saved, int32_t gap)
{
    if (saved <= 0)
        return saved == ABOVE_CFA ? RULE_LOST : (uint8_t)-saved;
    return saved > gap && saved - gap < RULE_BELOW_FRAME_REGISTER ? (uint8_t)(saved - gap)
                                                                  : RULE_LOST;
}

/* False if the rule cannot say where the return address is. */
static bool place_return(const struct machine *machine, union rule *rule)
{
    int32_t below = machine->row.saved[SAVED_RETURN];

    if (!CPU_HAS_LINK_REGISTER)
        return below == 1;
    if (below == RULE_UNCHANGED) {
        rule->saved_link = RULE_IN_LINK_REGISTER;
        return machine->fde->return_register == CPU_RETURN_REGISTER;
    }

    int32_t above = rule->offset_words - below;

    if (below <= RULE_ABOVE_BASE) {
        rule->saved_link = (uint8_t)(below - 1);
        /* A plain rule is trusted to read nothing below the stack pointer. */
        return below > 0 && (above >= 0 || !rule_is_plain(*rule));
    }
    rule->saved_link = (uint8_t)(RULE_ABOVE_BASE + above);
    return rule->kind == RULE_DIRECT && above >= 0 &&
           RULE_ABOVE_BASE + above < RULE_BELOW_FRAME_REGISTER;
}

static union rule rule_of(const struct machine *machine)
{
    const struct row *row = &machine->row;
    int32_t words = row->offset / WORD;
    union rule rule = {.saved_spare_register = place_in_rule(row->saved[SAVED_SPARE], 0),
                       .kind = row->kind & 7U,
                       .base_register = row->base_register & 31U};

    if (row->is_outermost)
        return (union rule){.kind = RULE_OUTERMOST};
    if (row->offset % WORD != 0 || words >= MAX_OFFSET_WORDS || words <= -MAX_OFFSET_WORDS)
        return (union rule){.kind = RULE_UNSUPPORTED};
    rule_set_offset(&rule, words);
    if (!place_return(machine, &rule))
        return (union rule){.kind = RULE_UNSUPPORTED};
    rule.saved_frame_register = place_in_rule(row->saved[SAVED_FRAME], (int32_t)rule_gap(rule));
    return rule;
}

/* The loader's resolver of lazy calls leaves out of its frame what the PLT pushed, which includes
 * the return address. */
static void add_plt_words(struct row *row)
{
    set_offset(row, (int64_t)row->offset + (int64_t)PLT_WORDS * WORD);
    row->saved[SAVED_RETURN] += PLT_WORDS;
    if (row->saved[SAVED_FRAME] > 0)
        row->saved[SAVED_FRAME] += PLT_WORDS;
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
    if (machine.row.saved[SAVED_RETURN] == ABOVE_CFA)
        add_plt_words(&machine.row);
    return rule_of(&machine);
}
