#include "unwind/follow.h"

#include "sys/sys.h"

enum { WORD = sizeof(uintptr_t) };

static bool is_return_address(uintptr_t address, const struct bounds *stack)
{
    if (!cursor_is_address(address) || (address >= stack->low && address < stack->high) ||
        load_relaxed(&sys_confined) || !sys_readable(address - CPU_LONGEST_CALL))
        return false;
    /* An interpreter in generated code pushes return addresses without a call. */
    return elf_image_map_at(address) == NULL || cpu_follows_call((const uint8_t *)address);
}

static union rule follow_rule(union rule rule)
{
    rule_set_offset(&rule, 2 + (rule.kind == RULE_NO_DATA ? 0 : (int32_t)rule_gap(rule)));
    rule.kind = RULE_DIRECT;
    rule.base_register = CPU_FRAME_REGISTER;
    rule.saved_frame_register = RULE_FRAME_RECORD;
    rule.saved_link = CPU_HAS_LINK_REGISTER ? RULE_ABOVE_BASE + 1 : RULE_LOST;
    return rule;
}

static bool has_plausible_record(struct cursor *cursor)
{
    uintptr_t frame;
    uintptr_t address;

    return cursor_register(cursor, CPU_FRAME_REGISTER, &frame) && frame >= cursor->stack_pointer &&
           frame - cursor->stack_pointer <= BOUNDS_LARGEST_FRAME &&
           bounds_read(&cursor->bounds, frame + WORD, &address) &&
           is_return_address(cpu_return_address(address), &cursor->bounds);
}

union rule follow_frame_pointer(struct cursor *cursor, union rule rule)
{
    bool has_data = rule.kind != RULE_NO_DATA;
    /* Interrupted in a module, it is likely a stub such as the PLT's, whose caller would be
     * skipped.
     */
    bool may_have_record =
        has_data ? rule_is_plain(rule) && rule.saved_frame_register == RULE_FRAME_RECORD
                 : !CPU_HAS_LINK_REGISTER || cursor->context == NULL || rule.object == 0;

    cursor->is_adrift = !has_data;
    if (has_data &&
        (rule.base_register == CPU_FRAME_REGISTER || cursor_end(rule) != LEDGER_END_DEPTH))
        return rule;
    if (may_have_record && has_plausible_record(cursor))
        return follow_rule(rule);
    rule.kind = RULE_NO_DATA;
    return rule;
}
