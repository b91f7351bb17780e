#include "unwind/cursor.h"

enum { WORD = sizeof(uintptr_t) };

bool cursor_register(struct cursor *cursor, unsigned number, uintptr_t *value)
{
    uintptr_t place = CURSOR_LOST;

    if (number == CPU_STACK_REGISTER) {
        *value = cursor->stack_pointer;
        return true;
    }
    if (number == CPU_FRAME_REGISTER)
        place = cursor->frame_place;
    else if (number == CPU_SPARE_REGISTER)
        place = cursor->spare_place;
    else if (cursor->context != NULL)
        place = cpu_context_slot(cursor->context, number);
    if (place == CURSOR_AT_START) {
        *value = cursor->frame_at_start;
        return true;
    }
    return place != CURSOR_LOST && bounds_read(&cursor->bounds, place, value);
}

enum ledger_end cursor_end(union rule rule)
{
    if (rule.object == 0 && rule.kind != RULE_DIRECT)
        return rule.kind == RULE_NO_DATA ? LEDGER_END_NO_MODULE : LEDGER_END_NO_ROOM;
    switch ((enum rule_kind)rule.kind) {
    case RULE_OUTERMOST:
    case RULE_FIBER_START:
        return LEDGER_END_COMPLETE;
    case RULE_NO_DATA:
        return LEDGER_END_NO_UNWIND_DATA;
    case RULE_UNSUPPORTED:
        return LEDGER_END_UNSUPPORTED_RULE;
    default:
        return LEDGER_END_DEPTH;
    }
}

static bool step_over_signal(struct cursor *cursor)
{
    const ucontext_t *context = cpu_signal_context(cursor->stack_pointer);

    cursor->context = context;
    cursor->frame_place = cpu_context_slot(context, CPU_FRAME_REGISTER);
    cursor->spare_place = cpu_context_slot(context, CPU_SPARE_REGISTER);
    return bounds_read(&cursor->bounds, cpu_context_slot(context, CPU_PC_REGISTER), &cursor->pc) &&
           bounds_read(&cursor->bounds, cpu_context_slot(context, CPU_STACK_REGISTER),
                       &cursor->stack_pointer);
}

/* `top` is the word above the return address. */
static uintptr_t new_place(struct cursor *cursor, unsigned saved, uintptr_t top, uintptr_t old)
{
    uintptr_t frame;

    if (saved == RULE_UNCHANGED)
        return old;
    if (saved < RULE_BELOW_FRAME_REGISTER)
        return top - (uintptr_t)saved * WORD;
    if (saved == RULE_LOST || !cursor_register(cursor, CPU_FRAME_REGISTER, &frame))
        return CURSOR_LOST;
    return frame - (uintptr_t)(saved - RULE_BELOW_FRAME_REGISTER) * WORD;
}

bool cursor_step_slow(struct cursor *cursor, union rule rule, enum ledger_end *end)
{
    bool is_leaf = CPU_HAS_LINK_REGISTER && rule.saved_link == RULE_IN_LINK_REGISTER;
    uintptr_t cfa;

    if ((*end = cursor_end(rule)) != LEDGER_END_DEPTH)
        return false;
    *end = LEDGER_END_BAD_STACK;
    if (rule.kind == RULE_SIGNAL)
        return step_over_signal(cursor);
    if (!cursor_register(cursor, rule.base_register, &cfa) ||
        (is_leaf && cursor->context == NULL)) {
        *end = LEDGER_END_UNSUPPORTED_RULE;
        return false;
    }
    cfa += (uintptr_t)(intptr_t)rule.offset_words * WORD;
    if (rule.kind != RULE_DIRECT && !bounds_read(&cursor->bounds, cfa, &cfa))
        return false;
    if (rule.kind == RULE_INDIRECT_RETURN)
        cfa += WORD;

    uintptr_t top = rule_return_place(rule, cfa) + WORD;

    if (is_leaf ? cfa < cursor->stack_pointer ||
                      !cursor_read_return(cursor,
                                          cpu_context_slot(cursor->context, CPU_RETURN_REGISTER))
                : cfa <= cursor->stack_pointer || !cursor_read_return(cursor, top - WORD))
        return false;
    /* The spare one first: its place may depend on this frame's frame register. */
    cursor->spare_place = new_place(cursor, rule.saved_spare_register, top, cursor->spare_place);
    cursor->frame_place = new_place(cursor, rule.saved_frame_register, top, cursor->frame_place);
    cursor->stack_pointer = cfa;
    cursor->context = NULL;
    return true;
}
