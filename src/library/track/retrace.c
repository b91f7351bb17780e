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

static const struct hints_shape shape = {
    .slot_size = sizeof(struct passage), .first_bits = 6, .most_bits = 12, .misses_per_slot = 8};

bool retrace_start(struct retracer *retracer)
{
    return hints_start(&retracer->recent, &shape);
}

void retrace_forget(struct retracer *retracer)
{
    hints_clear(&retracer->recent, &shape);
    memset(retracer->ring, 0, sizeof retracer->ring);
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

/* What only the rare cases need. */
struct trail {
    struct hints *recent;
    const struct walk_extent *extent;
    char *path;
    struct cursor cursor;
    bool is_generated;
    bool is_plain; /* all frames so far, so a walk would surely come to the same next one */
};

/* The tracker's other frames are in no call, and a signal frame only in an exact one. */
static struct known_call call_of(uint32_t callee, uintptr_t address, union rule rule,
                                 const struct trail *trail)
{
    struct walk_frame frame = {address % (UINT64_C(1) << CPU_ADDRESS_BITS), rule.object};

    if (trail->is_plain && rule_is_plain(rule) && !objects[rule.object]->is_tracker)
        return calls_intern(callee, frame, false, trail->path);
    return calls_find(callee, frame, rule.kind == RULE_FIBER_START);
}

static NOINLINE bool fill(struct passage *passage, uint32_t callee, uintptr_t address,
                          const struct trail *trail)
{
    union rule rule = rules_for(address - 1);
    bool is_base = callee != 0 && address == load_relaxed(&steps_thread_start);
    struct known_call call =
        is_base ? (struct known_call){0, callee} : call_of(callee, address, rule, trail);
    enum way way = !is_base && walk_ends_at(*trail->extent, rule) ? LAST : way_of(rule);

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

ALWAYS_INLINE bool is_passage(const struct passage *passage, uint32_t callee, uintptr_t address)
{
    return passage->address == address && passage->callee == callee;
}

ALWAYS_INLINE struct passage *look_up(const struct trail *trail, uint32_t callee, uintptr_t address)
{
    struct passage *passage =
        (struct passage *)trail->recent->slots + hints_index(trail->recent, address, callee, 0);

    if (likely(is_passage(passage, callee, address)))
        return passage;
    trail->recent->misses_left--;
    return cursor_is_address(address) && fill(passage, callee, address, trail) ? passage : NULL;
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

/* What each frame needs, and so stays in registers. */
struct progress {
    struct route_writer writer;
    const uintptr_t *place; /* the word below the stack pointer */
    const uintptr_t *frame_place;
    uintptr_t address;
    uint32_t left;
};

enum outcome { GOES_ON, ENDED, FAILED };

/* Adds the frame to the route, and finds its caller's address. */
ALWAYS_INLINE enum outcome pass(struct progress *now, struct trail *trail,
                                const struct passage *passage)
{
    const uintptr_t *above = now->place + passage->words;

    route_write(&now->writer, passage->number, passage->bits);
    if (unlikely(--now->left == 0) && passage->number != 0)
        return ENDED;
    if (likely((uintptr_t)above < trail->cursor.bounds.high)) {
        const uintptr_t *slot = above - rule_gap_of(passage->link, passage->words);
        const uintptr_t *saved = slot + 1 - passage->saved;

        now->frame_place = saved <= slot ? saved : now->frame_place;
        now->address = cpu_return_address(*slot);
        now->place = above;
        return GOES_ON;
    }
    if (passage->way == LAST)
        return ENDED;
    now->left += passage->number == 0;
    trail->is_plain = false;
    trail->is_generated |= passage->is_generated;
    trail->cursor.stack_pointer = (uintptr_t)(now->place + 1);
    trail->cursor.frame_place = (uintptr_t)now->frame_place;
    if (!leave(&trail->cursor, passage))
        return FAILED;
    now->place = (const uintptr_t *)trail->cursor.stack_pointer - 1;
    now->frame_place = (const uintptr_t *)trail->cursor.frame_place;
    now->address = trail->cursor.pc;
    return GOES_ON;
}

static size_t index_of_place(const uintptr_t *place)
{
    return (uintptr_t)place / 16 % RETRACE_PLACES;
}

ALWAYS_INLINE void put_in_ring(struct retracer *retracer, size_t position,
                               const struct passage *passage, size_t place_index)
{
    retracer->ring[position % RETRACE_RING] = *passage;
    retracer->position_of[place_index] = position % RETRACE_RING;
}

bool retrace(struct retracer *retracer, struct cpu_caller caller, struct bounds_stack *stack,
             const struct walk_extent *extent, struct route *route, char path[LEDGER_MAX_TEXT])
{
    if (unlikely(retracer->recent.misses_left < 0))
        hints_grow(&retracer->recent, &shape);

    struct trail trail = {&retracer->recent, extent, .cursor = cursor_from_caller(caller, stack),
                          .is_plain = true};
    struct progress now = {route_begin(route->words), cpu_caller_base(caller),
                           (const uintptr_t *)CURSOR_AT_START, trail.cursor.pc, extent->depth};
    const struct passage *slots = retracer->recent.slots, *passage;
    struct {
        uint16_t slot, place_index;
    } inner[RETRACE_RING / 2];
    size_t inner_count = 0, position;
    uint32_t callee = 0;
    enum outcome outcome = GOES_ON;

    trail.path = path;
    if (now.address == 0) /* which an empty passage would match */
        return false;
    /* Where the inner frames belong in the ring is known only once the stack has joined it. */
    do {
        position = retracer->position_of[index_of_place(now.place)];
        passage = &retracer->ring[position];
        if (is_passage(passage, callee, now.address) || inner_count == LENGTH(inner))
            break;
        if ((passage = look_up(&trail, callee, now.address)) == NULL)
            return false;
        inner[inner_count].slot = (uint16_t)(passage - slots);
        inner[inner_count++].place_index = (uint16_t)index_of_place(now.place);
        callee = passage->caller;
    } while ((outcome = pass(&now, &trail, passage)) == GOES_ON);
    for (size_t i = 0; i < inner_count; i++)
        put_in_ring(retracer, position - inner_count + i, &slots[inner[i].slot],
                    inner[i].place_index);
    for (; outcome == GOES_ON; position++) {
        passage = &retracer->ring[position % RETRACE_RING];
        if (unlikely(!is_passage(passage, callee, now.address))) {
            if ((passage = look_up(&trail, callee, now.address)) == NULL)
                return false;
            put_in_ring(retracer, position, passage, index_of_place(now.place));
        }
        callee = passage->caller;
        outcome = pass(&now, &trail, passage);
    }
    if (outcome == FAILED)
        return false;
    route->end = passage->end;
    route->generation =
        trail.is_generated || passage->is_generated ? load_relaxed(&code_generation) : 0;
    route->word_count = (uint32_t)(route_finish(&now.writer) - route->words);
    return true;
}
