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

union rule follow_rule(union rule rule)
{
    rule.kind = RULE_DIRECT;
    rule.base_register = CPU_FRAME_REGISTER;
    rule.offset_words = 2;
    rule.saved_frame_register = 2;
    rule.saved_spare_register = RULE_LOST;
    return rule;
}

union rule follow_frame_pointer(struct cursor *cursor, union rule rule)
{
    uintptr_t frame;
    uintptr_t address;

    if (!cursor_register(cursor, CPU_FRAME_REGISTER, &frame) || frame < cursor->stack_pointer ||
        frame - cursor->stack_pointer > BOUNDS_LARGEST_FRAME ||
        !bounds_read(&cursor->bounds, frame + WORD, &address) ||
        !is_return_address(address, &cursor->bounds))
        return rule;
    return follow_rule(rule);
}
