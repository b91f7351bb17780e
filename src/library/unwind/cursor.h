/* Steps from a frame to its caller's. Reentrant; never faults, allocates or takes a lock. */
#ifndef NMT_UNWIND_CURSOR_H
#define NMT_UNWIND_CURSOR_H

#include "sys/cpu.h"
#include "unwind/bounds.h"
#include "unwind/rules.h"

/* For a register's place: it is not in memory, but still has the value it had at the start. */
enum { CURSOR_LOST = 0, CURSOR_AT_START = 1 };

struct cursor {
    uintptr_t pc;
    uintptr_t stack_pointer;
    /* Where this frame's values of the two registers are stored. They are read only if needed. */
    uintptr_t frame_place;
    uintptr_t spare_place;
    uintptr_t frame_at_start;
    const ucontext_t *context; /* if this frame was interrupted, all of its registers */
    struct bounds bounds;
    bool is_adrift; /* the true stack pointer may be higher; see follow.h */
};

static inline struct cursor cursor_from_caller(struct cpu_caller caller, struct bounds_stack *stack)
{
    const uintptr_t *base = cpu_caller_base(caller);

    return (struct cursor){.pc = cpu_caller_pc(caller),
                           .stack_pointer = (uintptr_t)(base + 1),
                           .frame_place = CURSOR_AT_START,
                           .frame_at_start = cpu_caller_frame(caller),
                           .bounds = bounds_around(stack, (uintptr_t)base)};
}

/* The context must be readable, and stay where it is. */
static inline struct cursor cursor_from_context(const ucontext_t *context, struct bounds known)
{
    return (struct cursor){
        .pc = *(const uintptr_t *)cpu_context_slot(context, CPU_PC_REGISTER),
        .stack_pointer = *(const uintptr_t *)cpu_context_slot(context, CPU_STACK_REGISTER),
        .frame_place = CURSOR_AT_START,
        .frame_at_start = *(const uintptr_t *)cpu_context_slot(context, CPU_FRAME_REGISTER),
        .spare_place = cpu_context_slot(context, CPU_SPARE_REGISTER),
        .context = context,
        .bounds = known};
}

/* An address inside the frame's current instruction. */
static inline uintptr_t cursor_address(const struct cursor *cursor)
{
    return cursor->context == NULL ? cursor->pc - 1 : cursor->pc;
}

static inline bool cursor_is_address(uintptr_t pc)
{
    return pc >= LEDGER_FIRST_ADDRESS && pc >> CPU_ADDRESS_BITS == 0;
}

/* False if the register's value is not known in this frame. */
bool cursor_register(struct cursor *cursor, unsigned number, uintptr_t *value);

static inline bool cursor_read_return(struct cursor *cursor, uintptr_t place)
{
    if (!bounds_read(&cursor->bounds, place, &cursor->pc))
        return false;
    cursor->pc = cpu_return_address(cursor->pc);
    return true;
}

bool cursor_step_slow(struct cursor *cursor, union rule rule, enum ledger_end *end);

/* Moves to the caller, given the rule for cursor_address. If there is none, says why. The new `pc`
 * is whatever the stack held: check it with cursor_is_address. */
static inline bool cursor_step(struct cursor *cursor, union rule rule, enum ledger_end *end)
{
    const uintptr_t word = sizeof(uintptr_t);

    if (unlikely(!rule_is_plain(rule)))
        return cursor_step_slow(cursor, rule, end);

    uintptr_t cfa = cursor->stack_pointer + (uintptr_t)rule.offset_words * word;
    uintptr_t top = rule_return_place(rule, cfa) + word;
    uintptr_t frame_place = top - rule.saved_frame_register * word;
    uintptr_t spare_place = top - rule.saved_spare_register * word;

    if (unlikely(!cursor_read_return(cursor, top - word))) {
        *end = LEDGER_END_BAD_STACK;
        return false;
    }
    cursor->stack_pointer = cfa;
    cursor->frame_place = frame_place == top ? cursor->frame_place : frame_place;
    cursor->spare_place = spare_place == top ? cursor->spare_place : spare_place;
    cursor->context = NULL;
    return true;
}

/* Why a walk cannot go on from a frame with this rule; LEDGER_END_DEPTH if it can. */
enum ledger_end cursor_end(union rule rule);

#endif
