#include "track/retrace.h"

#include "format/route.h"
#include "track/code.h"
#include "unwind/cursor.h"

/* How a walk goes on from a frame. The first two are quick. */
enum way {
    PLAIN,            /* the caller's stack pointer is `words` above */
    BY_FRAME_POINTER, /* which points to the caller's, and the return address follows that */
    BY_RULE,
    BY_WALK, /* a cursor that is adrift needs one */
    LAST,
};

/* A call, and what is known of the caller's frame. */
struct passage {
    uintptr_t address; /* 0 if empty */
    uint32_t callee, caller;
    uint32_t number; /* 0 for our frame at the base of a thread, which is hidden */
    uint32_t words;  /* UINT32_MAX, which is past any stack, unless the way is plain */
    uint16_t next;   /* where the passage is that last came after, in words */
    uint8_t bits;    /* of the number */
    uint8_t saved;   /* as a rule's saved_frame_register */
    uint8_t link;    /* as its saved_link */
    uint8_t way;
    uint8_t end;       /* of a stack that ends here */
    bool is_generated; /* and so not plain */
};

static const struct hints_shape shape = {
    .slot_size = sizeof(struct passage), .first_bits = 6, .most_bits = 12, .misses_per_slot = 8};

bool retrace_start(struct hints *recent)
{
    return hints_start(recent, &shape);
}

void retrace_forget(struct hints *recent)
{
    hints_clear(recent, &shape);
}

/* A call that is known from a frame without unwind data was found by its frame pointer. */
static enum way way_of(union rule rule)
{
    if (rule.kind == RULE_NO_DATA)
        return CPU_HAS_LINK_REGISTER ? BY_WALK : BY_FRAME_POINTER;
    if (rule_is_plain(rule))
        return PLAIN;
    if (cursor_end(rule) != LEDGER_END_DEPTH)
        return LAST;
    return rule.kind == RULE_DIRECT && rule.base_register == CPU_FRAME_REGISTER &&
                   rule.offset_words == 2 && rule.saved_frame_register == RULE_FRAME_RECORD
               ? BY_FRAME_POINTER
               : BY_RULE;
}

/* The tracker's other frames are in no call, and a signal frame only in an exact one. */
static NOINLINE bool fill(struct passage *passage, uint32_t callee, uintptr_t address,
                          const struct walk_extent *extent)
{
    union rule rule = rules_for(address - 1);
    bool is_base = callee != 0 && address == load_relaxed(&steps_thread_start);
    struct walk_frame frame = {address % (UINT64_C(1) << CPU_ADDRESS_BITS), rule.object};
    struct known_call call = is_base ? (struct known_call){0, callee}
                                     : calls_find(callee, frame, rule.kind == RULE_FIBER_START);
    enum way way = !is_base && walk_ends_at(*extent, rule) ? LAST : way_of(rule);

    if (call.caller == 0)
        return false;
    *passage = (struct passage){
        .address = address,
        .callee = callee,
        .caller = call.caller,
        .number = call.number,
        .words = way == PLAIN && !is_base ? (uint32_t)rule.offset_words : UINT32_MAX,
        .bits = is_base ? 0 : (uint8_t)route_bits(call.number),
        .saved = rule.saved_frame_register,
        .link = rule.saved_link,
        .way = (uint8_t)(way == PLAIN && is_base ? BY_RULE : way),
        .end = (uint8_t)cursor_end(rule),
        .is_generated = rule.object == 0,
    };
    return true;
}

/* What only the rare cases need. */
struct trail {
    struct hints *recent;
    const struct walk_extent *extent;
    struct cursor cursor;
    bool is_generated;
};

ALWAYS_INLINE struct passage *look_up(const struct trail *trail, uint32_t callee, uintptr_t address)
{
    struct passage *passage =
        (struct passage *)trail->recent->slots + hints_index(trail->recent, address, callee, 0);

    if (likely(passage->address == address && passage->callee == callee))
        return passage;
    trail->recent->misses_left--;
    return cursor_is_address(address) && fill(passage, callee, address, trail->extent) ? passage
                                                                                       : NULL;
}

/* Moves the cursor to the caller, for any way but the last. */
ALWAYS_INLINE bool leave(struct cursor *cursor, const struct passage *passage)
{
    const uintptr_t word = sizeof(uintptr_t);
    uintptr_t frame = cursor->frame_at_start;
    enum ledger_end end;

    if (passage->way != BY_FRAME_POINTER) {
        cursor->spare_place = CURSOR_LOST;
        return passage->way != BY_WALK &&
               cursor_step_slow(cursor, rules_for(passage->address - 1), &end);
    }
    if ((cursor->frame_place != CURSOR_AT_START &&
         (cursor->frame_place == CURSOR_LOST ||
          !bounds_read(&cursor->bounds, cursor->frame_place, &frame))) ||
        !bounds_can_reach(&cursor->bounds, cursor->stack_pointer, frame))
        return false;
    cursor->frame_place = frame;
    cursor->stack_pointer = frame + 2 * word;
    return cursor_read_return(cursor, frame + word);
}

bool retrace(struct hints *recent, struct cpu_caller caller, struct bounds_stack *stack,
             const struct walk_extent *extent, struct route *route)
{
    if (unlikely(recent->misses_left < 0))
        hints_grow(recent, &shape);

    struct trail trail = {recent, extent, cursor_from_caller(caller, stack), false};
    struct route_writer writer = route_begin(route->words);
    const uintptr_t *place = cpu_caller_base(caller); /* the word below the stack pointer */
    const uintptr_t *frame_place = (const uintptr_t *)CURSOR_AT_START;
    uintptr_t *slots = recent->slots;
    struct passage *passage = trail.cursor.pc == 0 ? NULL : look_up(&trail, 0, trail.cursor.pc);

    if (passage == NULL)
        return false;
    for (uint32_t left = extent->depth;;) {
        const uintptr_t *above = place + passage->words;
        uintptr_t address;

        route_write(&writer, passage->number, passage->bits);
        if (unlikely(--left == 0) && passage->number != 0)
            break;
        if (likely((uintptr_t)above < trail.cursor.bounds.high)) {
            const uintptr_t *slot = above - rule_gap_of(passage->link, passage->words);
            const uintptr_t *saved = slot + 1 - passage->saved;

            frame_place = saved <= slot ? saved : frame_place;
            address = cpu_return_address(*slot);
            place = above;
        } else {
            if (passage->way == LAST)
                break;
            left += passage->number == 0;
            trail.is_generated |= passage->is_generated;
            trail.cursor.stack_pointer = (uintptr_t)(place + 1);
            trail.cursor.frame_place = (uintptr_t)frame_place;
            if (!leave(&trail.cursor, passage))
                return false;
            place = (const uintptr_t *)trail.cursor.stack_pointer - 1;
            frame_place = (const uintptr_t *)trail.cursor.frame_place;
            address = trail.cursor.pc;
        }

        struct passage *next = (struct passage *)(slots + passage->next);

        if (unlikely(next->address != address || next->callee != passage->caller)) {
            if ((next = look_up(&trail, passage->caller, address)) == NULL)
                return false;
            passage->next = (uint16_t)((uintptr_t *)next - slots);
        }
        passage = next;
    }
    route->end = passage->end;
    route->generation =
        trail.is_generated || passage->is_generated ? load_relaxed(&code_generation) : 0;
    route->word_count = (uint32_t)(route_finish(&writer) - route->words);
    return true;
}
